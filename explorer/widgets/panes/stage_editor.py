"""The editor in which one stage of the IR is changed, and the texts that were typed in it."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass

from explorer.errors import ExplorerError
from explorer.inspection import Compilation, Stage
from explorer.views.drawing import Markup, markup, tag
from explorer.widgets import controls


@dataclass
class Draft:
    """A `text` that began as that of a kernel's `stage`, of which `began_as` is the digest."""

    kernel: str
    stage: str
    began_as: str
    text: str

    @property
    def is_changed(self) -> bool:
        return _digest(self.text) != self.began_as


class StageEditor:
    """It keeps a draft for each stage that has been edited, and has at most one `open`."""

    def __init__(self) -> None:
        self.drafts: list[Draft] = []  # The one that was opened last comes last.
        self.open: Draft | None = None
        self.mistake: ExplorerError | None = None

    @property
    def latest(self) -> Draft | None:
        return next((each for each in reversed(self.drafts) if each.is_changed), None)

    def begin(self, kernel: str, stage: Stage) -> None:
        fresh = Draft(kernel, stage.name, _digest(stage.text), stage.text)
        self.open = next(
            (each for each in reversed(self.drafts) if _suits(each, kernel, stage)), fresh
        )
        self.drafts = [*(e for e in self.drafts if e.is_changed and e is not self.open), self.open]
        self.mistake = None

    def take_back(self, draft: Draft) -> None:
        """Open a draft that the browser had kept."""
        self.open, self.mistake = draft, None
        self.drafts = [*(each for each in self.drafts if each != self.open), self.open]

    def is_open_on(self, kernel: str, stage: Stage) -> bool:
        return self.open is not None and _suits(self.open, kernel, stage)

    def html(self, compilation: Compilation, stage: Stage, can_run: bool) -> Markup:
        """What stands in place of the stage's listing."""
        assert self.open
        draft, span = self.open, self.mistake.span if self.mistake else None
        is_in_text = span is not None and span.source not in compilation.sources
        verb = "Apply and run" if can_run else "Apply"
        is_applied = compilation.edit is not None and compilation.edit.text == draft.text
        bar = controls.bar(
            tag("b", stage.name),
            controls.button(verb, "apply", f"{verb} (Shift-Enter)", primary=True),
            controls.button("Close", "close", "Close the editor, and keep its text"),
            controls.quiet("The later stages follow this text." if is_applied else ""),
        )
        editor = controls.editor(
            "IR text",
            draft.text,
            underlined=span if is_in_text else None,
            data_language="ir",
            data_document=f"{draft.kernel} {draft.stage}",
        )
        return markup.fragment(tag("header", bar), editor, controls.problem(self.mistake))

    def outdated_html(self, kernel: str, stage: Stage) -> list[Markup]:
        """The drafts of a stage that has since changed under them. They can still be copied."""
        title = "Your edit of an earlier form of this stage"
        return [
            markup.details(title, markup.preformatted(each.text))
            for each in self.drafts
            if each.is_changed
            and (each.kernel, each.stage) == (kernel, stage.name)
            and not _suits(each, kernel, stage)
        ]


def _suits(draft: Draft, kernel: str, stage: Stage) -> bool:
    is_of_stage = (draft.kernel, draft.stage) == (kernel, stage.name)
    return is_of_stage and draft.began_as == _digest(stage.text)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
