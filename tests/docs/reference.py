"""Fill in the tables of docs/reference.md from the code: python -m tests.docs.reference"""

import inspect
import re
from pathlib import Path

import ghostviewer as gv
from ghostviewer.cli.main import COMMANDS, command_parser
from ghostviewer.core.model.settings import METHOD_NAMES, PRESETS, SETTING_INFO
from ghostviewer.io.description import SENSOR_FIELDS
from ghostviewer.io.inputs.options import flag_of, metavar_of
from ghostviewer.workflows.session.command_line import setting_arguments

PAGE = Path(__file__).parents[2] / "docs" / "reference.md"
SHARED_GROUPS = {"reading the input": "[import options](#reading-the-input)", "settings": "[settings](#settings)"}


def table(*rows):
    lines = ["| " + " | ".join(str(cell).replace("|", "\\|") for cell in row) + " |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])


def option_text(action):
    value = action.metavar or (",".join(map(str, action.choices)) if action.choices else action.dest.upper())
    value = " ".join(value) if isinstance(value, tuple) else value
    words = [
        ", ".join(action.option_strings),
        value + "..." * (action.nargs in ("+", "*")) if action.nargs != 0 else "",
    ]
    return f"`{' '.join(filter(None, words))}`"


def command(name):
    groups = [group for group in command_parser(name)._action_groups if group._group_actions]
    rows = []
    for group in (group for group in groups if group.title not in SHARED_GROUPS):
        if group.title not in ("positional arguments", "options"):
            rows.append((f"**{group.title[0].upper()}{group.title[1:]}**", group.description or ""))
        actions = (action for action in group._group_actions if action.dest != "help")
        rows += [(option_text(action), (action.help or "") % vars(action)) for action in actions]
    shared = " and the ".join(SHARED_GROUPS[group.title] for group in groups if group.title in SHARED_GROUPS)
    also = f" It also takes the {shared}." if shared else ""
    return f"### {name}\n\n{COMMANDS[name]}{also}\n\n{table(('Argument', 'Meaning'), *rows)}"


def setting(info):
    flag = info.name.replace("_", "-")
    values = (
        "{:g} to {:g}".format(*info.limits) if info.limits else ", ".join(info.choices) or f"`--no-{flag}` turns it off"
    )
    default = "on" if info.default is True else "off" if info.default is False else info.default
    methods = "all" if info.methods == METHOD_NAMES else ", ".join(info.methods)
    return f"`--{flag}`", default, f"{values} {info.unit}".strip(), methods, info.help


def public_name(name):
    thing = getattr(gv, name)
    summary = "" if (thing.__doc__ or "").startswith(f"{name}(") else (thing.__doc__ or "").split("\n")[0]
    if inspect.isfunction(thing):
        signature = inspect.signature(thing)
        bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
        name += re.sub(r"<function .*?>", "...", str(inspect.Signature(bare)))
    return f"`{name}`", summary


def sections():
    options = gv.ImportOptions.model_fields
    presets = ((f"`{name}`", f"`{' '.join(setting_arguments(each))}`") for name, each in PRESETS.items())
    return {
        "commands": "\n\n".join(map(command, COMMANDS)),
        "import options": table(
            ("Option", "Meaning"),
            *(
                (f"`{flag_of(n)} {metavar_of(n)}`", field.description.replace("*", "\\*"))
                for n, field in options.items()
            ),
        ),
        "sensor fields": table(
            ("Field", "Unit", "Meaning"), *((f"`{n}`", f.unit, f.help) for n, f in SENSOR_FIELDS.items())
        ),
        "settings": table(("Option", "Default", "Values", "Methods", "Meaning"), *map(setting, SETTING_INFO))
        + "\n\n"
        + table(("Preset", "Same as"), *presets),
        "api": table(("Name", "Purpose"), *map(public_name, gv.__all__)),
    }


def current_page():
    made = sections()
    pattern = re.compile(r"<!-- ([a-z ]+) -->\n.*?<!-- end -->", re.DOTALL)
    return pattern.sub(lambda match: f"<!-- {match[1]} -->\n{made[match[1]]}\n<!-- end -->", PAGE.read_text("utf-8"))


if __name__ == "__main__":
    PAGE.write_text(current_page(), "utf-8")
