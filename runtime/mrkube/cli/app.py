"""The commands, and the exit status of each way in which they can end."""

import signal
from typing import Any

import click

from mrkube.cli import cache, cat, cp, jobs, logs, progress, run, servers, streaming, ui
from mrkube.model import JobError
from mrkube.model.errors import Unreachable
from mrkube.version import __version__

COMMANDS = [
    run.run,
    jobs.submit,
    streaming.streaming,
    cat.cat,
    cp.cp,
    cache.cache,
    jobs.status,
    jobs.cancel,
    logs.logs,
    ui.ui,
    servers.coordinator,
    servers.worker,
]


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # as they are above, not by the alphabet

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except JobError as error:
            progress.say(f"error: {error}")
            ctx.exit(2 if error.reason.is_invalid_job else 1)
        except BrokenPipeError:
            raise  # click ends quietly
        except (OSError, Unreachable) as error:
            progress.say(f"error: {error}")
            ctx.exit(2)
        except KeyboardInterrupt:
            ctx.exit(128 + signal.SIGINT)


@click.group(
    cls=_Commands, commands=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(__version__, message="mrkube %(version)s")
def app() -> None:
    """MapReduce for Kubernetes, in Python."""
