"""Tell the words that messages are made of from names, which are likely to be values."""

import re
from functools import lru_cache

from reach_ci.logs.parsing.lazy import lazy
from reach_ci.logs.parsing.levels import ALARM_WORDS

_WORDS = """
a about above absent accept access account ack acquire action active add address after again against agent alarm alive
all allocate allow already also always an and answer any app append application apply are argument array as ask assign
async at attach attempt attribute audio audit auth auto available away back background backup bad base batch battery
be because been before begin below between big binary bind bit block body boot both bound branch break bridge bring
broadcast broken buffer build built bus busy but button by byte cache call callback can cancel capacity card case
cause certificate change channel check checksum child chunk class clean cleanup clear click client clock close cluster
code cold command commit compile complete component compute config configure conflict connect console consumer
container content context continue control copy core could count counter cpu create current cycle daemon data database
date dead debug default delay delete deliver deploy destroy detach detail detect device did directory dirty disable
disconnect disk dispatch display do does domain done down download drive driver drop due dump duplicate during each
early edit element else email empty enable end engine enter entry environment event every execute exist exit expect
expire export external fast fatal fault fetch field file filter final find finish first flag float flush focus folder
follower for force foreground fork format forward found frame free from full function gateway get give go gone good
got group had halt handle handler handshake hard hardware has hash have head header health healthy heap heartbeat held
hidden hide high history hit hold host hot id idle if ignore illegal image import in inactive inbound include index
info init initial initialize input insert inside install instance integer interface internal interrupt interval into
invalid invoice is issue it item its job join keep kernel key kill kind large last late latency launch layer lead
leader lease leave left length less level library limit line link list listen listener live load local lock log login
logoff logon logout long lookup loop lose lost low machine made mail main major make manager manual many map mark mask
master match max maximum may member memory merge message metadata method metric min minimum minor miss mode model
modify module monitor more mount move much must name need network never new next no node none normal not note nothing
notify now number object of off offline offset ok old on once one online only open or order other out outbound output
outside over overflow owner package packet page paid parameter parent parity parse part partial pass password patch
path pause payload peer per phase pick ping pipe place plan plugin point policy poll pool pop port post power prepare
present press previous primary print priority private probe problem process processor producer product profile program
progress property protocol provider proxy public publish pull purge push put query queue quit quota range rate raw
reach read reader ready real reason reboot receive record recover recovery redirect refresh refund register reject
release reload remote remove rename renew repair repeat replace replica reply report request require reserve reset
resolve resource response restart restore result resume retry return right role rollback rotate route row rule run
safe same save scan schedule scheduler schema screen script search second secondary secure security see seen segment
select send sensor sent sequence serve server service session set setup shall share short should show shut shutdown
side sign signal since single size skip sleep slot slow small snapshot socket soft software some source space spawn
stable stack stage stale standby start startup state static status step still stop storage store stream string stuck
submit subscribe succeed success successful such support suspend swap switch sync system table tag take target task
temporary terminate than that the then there this thread threshold through ticket time timeout timer to token too took
top total trace track traffic transfer trigger try turn type unavailable under unhealthy unit unknown unless unload
unlock unmount until up update upgrade upload upstream usage use user valid validate value variable verify version via
video view virtual visible volume wait wake want warm warn was watch we were when where which while will window with
within without work worker would write writer written wrong wrote yes yet you zero zone
"""
_ORDINARY = frozenset(_WORDS.split()) | ALARM_WORDS
_ORDINARY_FORM = lazy(r"...(?:ed|ing|[st]ions?|ments?|ly|[ai]ble|ness|n't)$|.[A-Z]|[^\x00-\x7f]")
_CLUSTER = lazy("(?i)[^aeiouy]{4}")


@lru_cache(maxsize=8192)
def is_name(word: str) -> bool:
    """Identifiers in CamelCase or capitals come from the program's source, so they are ordinary too."""
    # A qualified name is more often what a message is about.
    if word.count(".") > 1 or _is_scrambled(word):
        return True
    lower = word.lower()
    return not (lower in _ORDINARY or lower.removesuffix("s") in _ORDINARY or _ORDINARY_FORM.search(word))


def _is_scrambled(word: str) -> bool:
    """A generated id that happens to have no digit. The parts of a real identifier can be spoken."""
    if len(word) < 8 or word.isupper() or word[1:].islower() or not (word.isascii() and word.isalpha()):
        return False
    parts = re.findall("[A-Z]?[a-z]+|[A-Z]", word)
    spoken = (part for part in parts if len(part) > 1 and re.search("(?i)[aeiouy]", part) and not _CLUSTER.search(part))
    return sum(map(len, spoken)) < 0.6 * len(word)
