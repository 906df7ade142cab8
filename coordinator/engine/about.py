"""What every summary.json says of its job and its table."""

from dataclasses import dataclass, field

from fullrobin.common.dataset import Labels, Leak


@dataclass(frozen=True, kw_only=True)
class About:
    version: str
    command: str | None
    """The command that reproduces the job. None for one from Python."""
    withheld: str | None = None
    """What a job that an earlier release stored cannot show, why, and what to run."""
    table: str | None
    """The file's name. None for a frame or an array."""
    grouped_by: list[str] = field(default_factory=list)
    target: str
    horizon: int | None = None
    """How many steps ahead a forecast looks. None for any other job."""
    inputs: list[str]
    classes: list[str]
    left_out_columns: dict[str, str]
    dropped_rows: dict[str, int]
    giveaways: list[str]
    """The inputs among the leaks."""
    leaks: list[Leak] = field(default_factory=list)
    vouched: list[str] = field(default_factory=list)

    @staticmethod
    def of(
        labels: Labels, version: str, command: str | None, horizon: int | None, withheld: str | None = None
    ) -> "About":
        return About(
            version=version,
            command=command,
            withheld=withheld,
            table=labels.table,
            grouped_by=list(labels.grouped_by),
            target=labels.target,
            horizon=horizon,
            inputs=list(labels.inputs),
            classes=list(labels.classes),
            left_out_columns=labels.left_out,
            dropped_rows=labels.dropped_rows,
            giveaways=[leak.name for leak in labels.all_leaks if leak.kind in ("copy", "blank")],
            leaks=labels.all_leaks,
            vouched=list(labels.vouched),
        )
