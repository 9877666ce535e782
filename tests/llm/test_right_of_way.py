import pytest

from reach_ci.config.models import Endpoint
from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import TimedOut
from reach_ci.core.events import say_nothing
from reach_ci.llm.pool import ModelPool
from reach_ci.llm.schemas import PROSE
from reach_ci.redaction.redactor import Redactor


def is_free(pool):
    try:
        pool.give_way(Deadline(0))
    except TimedOut:
        return False
    return True


def test_others_wait_while_a_call_is_prepared_and_go_on_if_that_fails():
    pool = ModelPool(Redactor(), say_nothing)
    assert is_free(pool)
    with pytest.raises(LookupError), pool.right_of_way():
        assert not is_free(pool)
        raise LookupError
    assert is_free(pool)


def test_others_go_on_while_the_model_thinks(model):
    pool = ModelPool(Redactor(), say_nothing)
    endpoint = Endpoint(provider="openai", model="scripted", base_url=f"{model.url}/v1", api_key=model.key)
    model.will(lambda _: "free" if is_free(pool) else "held")
    with pool.right_of_way():
        assert pool.ask([endpoint], "", "Well?", PROSE, Deadline(30)) == "free"
