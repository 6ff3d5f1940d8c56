"""A line in a loop or a helper runs many times, so an edit of it must suit every run."""

from __future__ import annotations

from collections.abc import Iterator

from explorer.fields.origins import Call, CallSite
from explorer.tuning.branches import connected
from explorer.tuning.edits.scalars import Proposal, Scalar, grouped


def agreeing(
    proposals: list[Proposal], scalars: list[Scalar], refused: dict[Scalar, str]
) -> list[Proposal]:
    """Those that suit every run of their lines. The scalars of the others become `refused`."""
    # A declaration in full takes in whole fields, and whole branches of the root.
    links = [*grouped(scalars, lambda each: each.old.path[0]).values()]
    links += grouped(scalars, lambda each: each.new.path[0]).values()
    links += grouped(scalars, lambda e: (e.tree, e.place.field_name.partition(".")[0])).values()
    wholes = connected(links) if proposals or refused else []
    placed = [each for each in scalars if each.by_shape or each.placed]
    while True:
        for whole in wholes:
            if not whole.isdisjoint(refused):
                refused |= dict.fromkeys(whole.difference(refused), "")
        for proposal in proposals:
            why = _objection(proposal, proposals, placed)
            if why or not refused.keys().isdisjoint(proposal.scalars):
                refused |= {each: refused.get(each) or why for each in proposal.scalars}
                proposals = [each for each in proposals if each is not proposal]
                break
        else:
            return proposals


def _objection(proposal: Proposal, proposals: list[Proposal], scalars: list[Scalar]) -> str:
    """Why a line that runs several times cannot be edited so, if it cannot."""
    alike = _calls_served(proposal, proposals)
    for site, where in proposal.sites.items():
        others = [each for each in scalars if each.call.site is site and each.call not in alike]
        is_contested = any(
            site in e.sites and e.replacements != proposal.replacements for e in proposals
        )
        if used := [each for each in others if each.is_used or is_contested]:
            return f"an edit of {where} would change `{used[0].label}` too"
        kinds = {
            (kind, shape if proposal.fit_one_shape else len(shape)) for kind, shape in site.made
        }
        if len(kinds) > 1 and _has_other_runs(site, alike):
            return f"{where} also makes fields of another type or shape"
    return ""


def _calls_served(proposal: Proposal, proposals: list[Proposal]) -> set[Call]:
    return {
        c for each in proposals if each.replacements == proposal.replacements for c in each.calls
    }


def _has_other_runs(site: CallSite, calls: set[Call]) -> bool:
    return site.runs > sum(call.site is site for call in calls)


def side_effects(proposals: list[Proposal]) -> Iterator[str]:
    """A sentence for each edit that reaches more fields than it is meant for."""
    for proposal in proposals:
        calls = _calls_served(proposal, proposals)
        if lines := [
            where for site, where in proposal.sites.items() if _has_other_runs(site, calls)
        ]:
            yield f"The edit also changes fields from {lines[0]} that the step does not use."
