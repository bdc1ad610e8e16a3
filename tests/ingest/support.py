TEAM = "team:billing"


def held(caller, **filters):
    """The texts that a caller can recall now, sorted."""
    return sorted(memory.text for memory in caller.scan(**filters))


def ever_readable(caller):
    return held(caller, status=["current", "replaced", "scheduled", "withdrawn"])


def the(caller, words=""):
    """The one current memory that holds these words."""
    (memory,) = [memory for memory in caller.scan() if words in memory.text]
    return memory


def day(memory):
    return memory.at.date().isoformat()


def messages(notices):
    return "\n".join(f"{notice.path}: {notice.message}" for notice in notices)
