"""A MkDocs hook that writes the reference pages from docstrings and declared options."""

import inspect
import io
import os
import re

import gymnasium as gym
from mkdocs.structure.files import File
from PIL import Image

import exploregym as eg
from exploregym.registry import AGENTS, BONUSES, ENCODERS

os.environ["EXPLOREGYM_JIT"] = "0"  # A few steps for each picture need no compiler.
# Names that the package's own classes share, and that may change in any release.
INTERNAL = {
    *("exports", "fused", "prepare", "reply", "answer", "undisturbed", "require", "changed"),
    *("exceeds", "log", "payer", "check_memory", "pairs"),
}


def on_files(files, config):
    def add(name, content):
        files.append(File.generated(config, f"reference/{name}", content=content))

    sections = []
    for env_id in eg.envs.IDS:
        env = gym.make(env_id, render_mode="rgb_array")
        add(f"{env_id}.png", picture(env))
        facts = (
            f"![{env_id}]({env_id}.png)\n\nBy default it observes `{brief(env.observation_space)}`,"
            f" takes `{brief(env.action_space)}`, and is truncated after "
            f"{env.spec.max_episode_steps:,} steps."
        )
        sections.append(section(env_id, type(env.unwrapped), facts))
    add("environments.md", "# Environments\n\n" + "\n".join(sections))
    for title, registry in (("Agents", AGENTS), ("Bonuses", BONUSES), ("Encoders", ENCODERS)):
        add(f"{title.lower()}.md", registry_page(title, registry))
    add("functions.md", functions_page())
    return files


def picture(env):
    env.reset(seed=0)
    file = io.BytesIO()
    Image.fromarray(env.render()).save(file, "png", optimize=True)
    return file.getvalue()


def brief(space):
    shape = f"{type(space).__name__}{space.shape}"
    return text if len(text := " ".join(str(space).split())) < 60 else shape


def registry_page(title, registry):
    """Options that every member has, with one default, stand once at the top."""
    classes = {name: registry[name] for name in registry}
    first, *others = (cls.declared_options for cls in classes.values())
    shared = {k: v for k, v in first.items() if all(other.get(k) is v for other in others)}
    page = [f"# {title}\n"]
    if shared:
        page += ["All of them take these options.\n", options_table(shared)]
    package = "agents" if registry is AGENTS else "wrappers"
    for name, cls in classes.items():
        page.append(section(name, cls, f"The class is `eg.{package}.{cls.__name__}`.", shared))
    return "\n".join(page)


def section(name, cls, facts, shared=()):
    options = {k: v for k, v in cls.declared_options.items() if k not in shared}
    return f"## `{name}`\n\n{text_of(cls)}\n\n{facts}\n\n{options_table(options)}"


def options_table(options):
    rows = [
        f"| `{name}` | `{option.default!r}` | {option.doc.replace('|', '&#124;')} |\n"
        for name, option in options.items()
        if option.doc
    ]
    table = "| Option | Default | Meaning |\n|---|---|---|\n" + "".join(rows) if rows else ""
    plain = ", ".join(f"`{name}`" for name, option in options.items() if not option.doc)
    return table + (f"\nIt also takes SB3's keywords: {plain}.\n" if plain else "")


def text_of(target):
    """A docstring as Markdown: `Args:` becomes a list, and a formula's stars stay stars."""
    text, _, arguments = (inspect.getdoc(target) or "").partition("Args:\n")
    text += re.sub(r"(?m)^    (\w+):", r"- `\1`:", arguments)
    return re.sub(r"(`[^`]*`)|\*", lambda match: match[1] or r"\*", text)


def is_public(name):
    return name[0] != "_" and name not in INTERNAL


def functions_page():
    named = {f"eg.{name}": getattr(eg, name) for name in dir(eg) if is_public(name)}
    for package, names in {
        eg.agents: ["make", "load", "IndexPolicy", "BanditPolicy", "TabularAgent"],
        eg.envs: ["make_vec", "make_vec_env"],
        eg.wrappers: ["with_bonus", "Bonus", "Transitions", "Curriculum"],
    }.items():
        prefix = package.__name__.replace("exploregym", "eg")
        named |= {f"{prefix}.{name}": getattr(package, name) for name in names}
    page = ["# Functions and classes\n"]
    for name, target in named.items():
        if inspect.isfunction(target):
            page.append(f"## `{name}`\n\n`{call(name, target)}`\n\n{text_of(target)}\n")
        elif inspect.isclass(target):
            page.append(f"## `{name}`\n\n{text_of(target)}\n")
            for method, function in vars(target).items():
                if is_public(method) and inspect.isfunction(function) and function.__doc__:
                    page.append(f"**`{call(method, function)}`**\n\n{text_of(function)}\n")
    return "\n".join(page)


def call(name, function):
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return f"{name}{inspect.Signature(parameters)}"
