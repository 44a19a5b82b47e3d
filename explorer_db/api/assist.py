"""Language models, and what they are told. It is light, for `--help`."""

from typing import TYPE_CHECKING

from explorer_db.assist import pitfalls
from explorer_db.assist.intents import command_for
from explorer_db.assist.model import PROVIDERS, Model
from explorer_db.assist.recommend import BUDGET

if TYPE_CHECKING:
    from explorer_db.assist.recommend.recommendations import Recommendations

__all__ = ["BUDGET", "PROVIDERS", "Model", "command_for", "pitfalls", "send_prompt"]


def send_prompt(dry_run: "Recommendations", model: Model) -> "Recommendations":
    """Finish a dry run of `Profile.recommend` with a model. The profile may be closed by then."""
    from explorer_db.assist.recommend.build import ask_model

    return ask_model(dry_run, model)
