"""What a run must know of its tools before it starts."""

from msgspec import Struct, structs


class Traits(Struct, frozen=True, kw_only=True):
    """Each tool declares its own. They pass up: a step has those of all that it may call, a recipe those of its steps.

    - `remembers`: uses checkpoints, so its job needs the store and never runs twice at once.
    - `inspects_host`: each machine that shares a store has a job of its own.
    - `runs_programs`: may look at its machine or at the world, and only its author knows which.
    - `runs_its_input`: a var may be a command line, which must never come out of the store, so no var goes in.
    - `needs_model`: the run cannot succeed without the configured model.
    - `reads_change`: the change is found before the settings are read, since none may come from it.
    - `may_review`: gets the merge request if there is one.
    - `reads_ci_logs`: must work where the clone is what failed.
    - `reads_afresh`: gives today's diff or log lines, so what was made of its earlier output no longer holds.
    """

    remembers: bool = False
    inspects_host: bool = False
    runs_programs: bool = False
    runs_its_input: bool = False
    needs_model: bool = False
    reads_change: bool = False
    may_review: bool = False
    reads_ci_logs: bool = False
    reads_afresh: bool = False

    def union(self, *others: "Traits") -> "Traits":
        columns = zip(*map(structs.astuple, {self, *others}), strict=True)
        return Traits(**dict(zip(self.__struct_fields__, map(any, columns), strict=True)))

    def if_optional(self) -> "Traits":
        """Those of a call that the run can do without."""
        return structs.replace(self, needs_model=False)
