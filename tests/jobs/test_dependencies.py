"""What counts as a dependency. An audit hook is for good, so each look has a process of its own."""

import os
import subprocess
import sys
from textwrap import dedent

import pytest

PROGRAM = """
import pathlib, sys
from mrkube.model.attempt import Assignment, Attempt, Kind
from mrkube.model.job import Edge, Input, Job, Node, Output, Step
from mrkube.task.dependencies import Dependencies
from mrkube.task.working_folder import WorkingFolder

args = {"query": "from 'rates.csv'"}
nodes = (Node("step1", Step(mapper="own_package:mapper"), (Edge(""),)),)
job = Job("job", "job", "", (Input(),), nodes, Output("out", "out"), args=args)
folder = WorkingFolder(job, pathlib.Path("scratch/slot").absolute(), (), lambda: None)
dependencies = Dependencies(folder, lambda path: None)
attempt = Attempt("a", "job", "", "step1", "step1", Kind.MAP, 0)
assignment = Assignment(attempt, 0, dependencies={"step1": "seen"})
if code := sys.argv[1]:
    exec(compile("import os, subprocess, tempfile\\n" + code, "job.py", "exec"), {})
    dependencies.save(assignment)
else:
    print(*dependencies.check(assignment, lambda: None).changes.values(), end="")
"""
SITE = "site-packages"
FILES = {
    "lookup": "OLD",
    "token": "OLD",
    "tables/a": "OLD",
    "lib/helper.py": "",
    "lib/package/__init__.py": "",
    "lib/package/inner.py": "",
    "elsewhere/helper.py": "",
    "bin/tool": "#!/bin/sh\necho $TOOL_MODE\n",
    f"{SITE}/library.py": "import os\nos.environ.get('TAG')",
    f"{SITE}/library-1.0.dist-info/METADATA": "",
    f"{SITE}/own_package.py": "import os\nos.environ.get('TAG')",
}
LOOKUP_CONTENTS = "the contents of lookup have changed"
WEIGHTS = f"head -c 2000000 /dev/zero >{SITE}/weights"
FORKED = """
    import multiprocessing
    child = multiprocessing.get_context("fork").Process(target=lambda: open("lookup"))
    child.start(), child.join()
"""


def in_child(code):
    return f"import sys; subprocess.run(sys.executable, input={code!r}, text=True, check=True)"


@pytest.fixture
def reason(tmp_path):
    """Runs the code, makes the change with a shell, and tells why the work is then stale."""
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "bin/tool").chmod(0o755)
    for name in "out", "scratch/slot":
        (tmp_path / name).mkdir(parents=True)
    env = {"PATH": f"{tmp_path}/bin:{os.defpath}", "PYTHONPATH": f"lib:{SITE}", "TAG": "OLD"}
    env["AWS_WEB_IDENTITY_TOKEN_FILE"] = str(tmp_path / "token")

    def python(code, change=":"):
        call = ["sh", "-ec", f'{change}; exec "$@"', "sh", sys.executable, "-c", PROGRAM, code]
        return subprocess.check_output(call, cwd=tmp_path, env=env, text=True)

    def reason(code, change):
        python(dedent(code))
        return python("", change).replace(f"{tmp_path}/", "")

    return reason


@pytest.mark.parametrize(
    "code",
    [
        "open('lookup')",
        "open(b'lookup', 'r+b')",
        "os.open('lookup', os.O_RDONLY)",
        "import pathlib; pathlib.Path('lookup').read_text()",
        "import sqlite3; sqlite3.connect('file:lookup?mode=ro', uri=True)",
        "import threading; (t := threading.Thread(target=open, args=['lookup'])).start(); t.join()",
        "tempfile.NamedTemporaryFile(dir=os.getcwd()); open('lookup')",
        "subprocess.run(['cat', 'lookup'])",
        "os.system('cat <lookup >/dev/null')",
        "open('lookup'); os.system('printf NEW >lookup'); open('lookup')",
        "os.system(f'cd {os.getcwd()}; cat lookup >/dev/null')",
        "import pyarrow; pyarrow.input_stream('lookup')",
        FORKED,
        "os.environ['L'] = os.path.abspath('lookup'); os.system(': ENVIRON[L]')",
        in_child("open('look' + 'up')"),
    ],
)
def test_a_file_counts_however_it_is_read_and_even_if_its_size_and_time_stay(reason, code):
    change = "cp -p lookup before; printf NEW >lookup; touch -r before lookup"
    assert reason(code, change) in ("the file lookup has changed", LOOKUP_CONTENTS)


@pytest.mark.parametrize(
    ("code", "change", "expected"),
    [
        ("try: open('extra')\nexcept OSError: pass", "touch extra", "the file extra"),
        ("open('lookup')", "rm lookup", "the file lookup"),
        ("import glob; glob.glob('tables/*')", "touch tables/b", "the names in the folder tables"),
        ("import package.inner", "echo 1 >lib/package/inner.py", "the file lib/package/inner.py"),
        ("import helper", "PYTHONPATH=elsewhere:lib", "the module helper"),
        ("try: import fast\nexcept ImportError: pass", "touch lib/fast.py", "the module fast"),
        ("import library", f"cd {SITE}; mv *1.0* library-2.0.dist-info; cd ..", "the module libr"),
        ("import library", f"echo 1 >{SITE}/library.py", f"the file {SITE}/library.py"),
        (
            "import sys; sys.path.insert(0, 'elsewhere'); import helper",
            "echo 1 >elsewhere/helper.py",
            "the file elsewhere/helper.py",
        ),
        ("os.system('echo 1 >rates.csv'); import duckdb", "rm rates.csv", "the contents of rates"),
        ("os.getenv('TAG')", "TAG=NEW", "the variable TAG"),
        ("os.environb[b'TAG']", "unset TAG", "the variable TAG"),
        ("'DEBUG' in os.environ", "export DEBUG=1", "the variable DEBUG"),
        ("os.path.expandvars('$TAG')", "TAG=NEW", "the variable TAG"),
        ("dict(os.environ)", "TAG=NEW", "the variable TAG"),
        ("list(os.environ)", "export APP_MODE=1", "a variable has been set"),
        ("os.getenv('AWS_BUCKET')", "export AWS_BUCKET=b", "the variable AWS_BUCKET"),
        ("os.getenv('JOIN_KEY')", "export JOIN_KEY=id", "the variable JOIN_KEY"),
        ("import own_package", "TAG=NEW", "the variable TAG"),
        ("subprocess.run('tool')", "echo >>bin/tool", "the contents of bin/tool"),
        ("subprocess.run('tool')", "export TOOL_MODE=fast", "the variable TOOL_MODE"),
        ("os.path.exists('extra')", "echo 1 >extra", "extra has appeared or gone"),
        ("os.path.exists('lookup')", "rm lookup", "lookup has appeared or gone"),
        ("import pathlib; [*pathlib.Path('d').glob('*')]", "mkdir d", "d has appeared or gone"),
        ("import pathlib; pathlib.Path('extra').is_file()", "echo 1 >extra", "extra has appeared"),
        ("import polars; polars.read_csv('tables/*')", "echo 1 >tables/b", "the files that match"),
        ("import polars; polars.scan_csv('tables').collect()", "rm tables/a", "the files that ma"),
        ("import sqlite3; sqlite3.connect('lookup')", "echo 1 >lookup-wal", "the contents of look"),
        ("import glob; glob.glob(os.getcwd() + '/lib/*')", "touch lib/b", "the names in the fol"),
        (
            "try: import package.local\nexcept ImportError: pass",
            "touch lib/package/local.py",
            "the file lib/package/local.py",
        ),
        (
            f"os.system('{WEIGHTS}'); open('{SITE}/weights')",
            f"truncate -s -1 {SITE}/weights; printf 1 >>{SITE}/weights",
            f"the file {SITE}/weights",
        ),
        (
            f"open('{SITE}/library-1.0.dist-info/direct_url.json', 'w'); import library",
            "TAG=NEW",
            "the variable TAG",
        ),
        ("import collections as c; c.ChainMap(os.environ)['TAG']", "TAG=NEW", "the variable TAG"),
        ("os.getenv('TERM_LIST')", "export TERM_LIST=a", "the variable TERM_LIST"),
        ("os.getenv('MRKUBE_TAG')", "export MRKUBE_TAG=a", "the variable MRKUBE_TAG"),
        ("os.getenv('AWS_KEY_PREFIX')", "export AWS_KEY_PREFIX=a", "the variable AWS_KEY_PREFIX"),
        (in_child("import helper"), "echo 1 >lib/helper.py", "the file lib/helper.py"),
        (in_child("import helper"), "PYTHONPATH=elsewhere:lib", "the module helper"),
        (in_child("import os; os.listdir('tables')"), "touch tables/b", "the names in the folder"),
        (in_child("import os; open('lookup'); os.system('echo >>lookup')"), ":", "the file lookup"),
        (
            "os.system('echo V=1 >lib/sitecustomize.py'); "
            + in_child("from sitecustomize import V; open('lookup')"),
            "rm lookup",
            "the file lookup",
        ),
        ("pass", "export TZ=CET", "the variable TZ"),
        ("os.system(':')", "export LC_COLLATE=C", "the variable LC_COLLATE"),
        ("os.system(': \"$PWD\"/tables/*')", "echo 1 >tables/b", "the files that match tables/*"),
        ("os.system('F=$PWD/extra; : $F')", "echo 1 >extra", "the contents of extra"),
        (
            "os.system('echo tool >a.sh'); os.system('sh a.sh')",
            "export TOOL_MODE=fast",
            "the variable TOOL_MODE",
        ),
        ("open('lookup')", "echo '[1' >>out/seen/a", "the record of what its tasks read"),
    ],
)
def test_a_change_is_named(reason, code, change, expected):
    assert reason(code, change).startswith(expected)


@pytest.mark.parametrize(
    ("code", "change"),
    [
        ("open('lookup')", "printf OLD >lookup"),
        ("import package.inner, helper", "touch lib/other.py lib/helper.py"),
        ("import importlib.metadata as m; list(m.distributions())", "touch lib/other.py"),
        ("import library", "TAG=NEW"),
        ("import urllib.request; urllib.request.getproxies()", "TAG=NEW"),
        ("os.environ.setdefault('MODE', 'own'); os.environ['MODE']", ":"),
        ("dict(os.environ)", "export HOSTNAME=pod-2 AWS_SECRET_ACCESS_KEY=x DB_PASSWORD=x"),
        ("open('/dev/urandom'); os.path.exists('/proc') and open('/proc/uptime')", ":"),
        ("open('log', 'a').write('x'); open('lookup', 'a')", "echo more | tee -a log >>lookup"),
        ("open('made', 'w').write('x'); open('made')", "rm made"),
        ("os.system('echo >made'); open('made'); os.remove('made')", ":"),
        ("os.system('echo x >>lookup')", ":"),
        ("os.system('L=$PWD/lookup; echo x >>\"$L\"')", ":"),
        ("os.system(': //** /./**')", "echo 1 >extra"),
        ("open(os.path.expanduser('lookup'), 'a').write('x')", ":"),
        (in_child("import helper; open('made', 'w').write('x'); open('made')"), "rm made"),
        ("os.system(os.sys.executable + ''' -c 'open(\"lookup\", \"a\")' ''')", "rm lookup"),
        (in_child("try: open('cache')\nexcept OSError: open('cache', 'w').write('x')"), ":"),
        ("os.path.isdir('logs') or os.makedirs('logs/today')", ":"),
        ("os.path.exists('lookup')", "echo more >>lookup"),
        ("os.path.exists('flag')", "touch flag"),
        ("os.path.exists('cache') or open('cache', 'w').write('x')", ":"),
        ("dict(os.environ)", "export COLUMNS=9 GPG_TTY=2 VSCODE_PID=3 OMP_NUM_THREADS=4"),
        ("import pickle; assert pickle.loads(pickle.dumps(os.path.exists)) is os.path.exists", ":"),
        ("os.mkdir('d'); os.chdir('d'); os.rmdir('../d'); os.system(':'); os.chdir('..')", ":"),
        ("open(os.environ['AWS_WEB_IDENTITY_TOKEN_FILE'])", "echo renewed >token"),
        ("d = tempfile.mkdtemp(dir='.'); os.system(f'echo >{d}/f'); open(d + '/f')", "rm -r tmp*"),
        ("try: open('cache')\nexcept OSError: open('cache', 'w').write('x')", ":"),
        ("os.system('echo >scratch/slot/f'); open('scratch/slot/f')", "rm scratch/slot/f"),
    ],
)
def test_what_cannot_bear_on_the_result_does_not_count(reason, code, change):
    assert reason(code, change) == ""
