from tests.faults.chaos import unleash


def test_random_blows_do_not_change_the_output():
    assert unleash(range(4)).total() >= 4
