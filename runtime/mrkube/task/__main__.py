from mrkube import tuning

with tuning.importing():
    from mrkube.task.slot import main

main()
