"""The progress of a race, for its progress bar."""

from newstune.search.racing.race import Race

_TYPICAL_SEED_COUNT = 1.5  # seeds per candidate, if `seeds` is not set
_MAX_FRACTION = 0.99  # the estimate may reach 1 before the race ends


def estimate_progress(race: Race, elapsed_seconds: float) -> float:
    """Estimate the completed fraction of the race, by the limit that is closest to its end."""
    settings = race.settings
    fractions = []
    if settings.budget:
        fractions.append(elapsed_seconds / settings.budget)
    if settings.trials:
        shared_seed_count = settings.trials * (settings.seeds or _TYPICAL_SEED_COUNT)
        fresh_seed_count = min(settings.finalists, settings.trials) * race.target_fresh_seed_count
        fractions.append(len(race.replicates) / (shared_seed_count + fresh_seed_count))
    return min(max(fractions), _MAX_FRACTION)


def format_progress(race: Race) -> str:
    """Return the race's counts, its best mean score and its phase."""
    parts = [f"{len(race.candidates)} configs", f"{len(race.replicates)} seeds"]
    ranking = race.rank_candidates()
    if ranking:
        parts.append(f"best {race.metric} {ranking[0].mean:.1f}")
    if race.finalists:
        parts.append("confirming")
    return ", ".join(parts)
