import pytest
from support.phones import answer, profile_xml

HEADER = "test,component,start_s,end_s,frequency_mhz,utilization,cluster,state,vertex,pixel"


@pytest.fixture
def save(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def arguments(save):
    """Those of `blockwatt power` for rows of activity, on the phone in that form."""

    def make(*rows, form=1, changes=None, more=""):
        profile = save("profile.xml", profile_xml(form, changes, more))
        activity = save("activity.csv", "\n".join([HEADER, *rows]))
        return "power", "--profile", profile, "--activity", activity

    return make


@pytest.fixture
def price(arguments):
    return lambda *rows, options=(), **phone: answer(*arguments(*rows, **phone), *options)
