"""What the messages of a run and of its jobs share."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def shown(setting: object) -> str:
    return f"{setting:.10g}" if isinstance(setting, float) else str(setting)
