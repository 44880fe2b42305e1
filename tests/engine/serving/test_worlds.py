import httpx
import pytest

from support.kiln import client_of
from troth._errors import TrothError
from troth.serving._http.server import bind


def child_of(kiln, **conditions):
    made = kiln.client.post("/_troth/worlds", json=conditions).json()
    return made["id"], client_of(kiln.world.url + made["path"])


def test_worlds_share_nothing(open_kiln):
    one, other = open_kiln(), open_kiln()
    before = other.world.clock.now()
    firing = one.fire()
    one.world.clock.advance(600)
    one.world.faults.add("no-fuel")
    key = one.world.add_account("ada")
    assert (other.world.clock.now(), other.world.account()["fuel"]) == (before, 10_000)
    assert len(other.world.journal) == 0
    assert other.client.get(f"/firings/{firing['id']}").status_code == 404
    assert other.client.get("/whoami", headers={"Authorization": f"Bearer {key}"}).status_code == 401
    assert other.post().status_code == 201


def test_the_seed_decides_the_ids(open_kiln):
    first, again, other = (open_kiln(seed=seed).fire()["id"] for seed in (1, 1, 2))
    assert first == again != other


def test_a_named_world_has_its_own_urls_and_control_api(kiln):
    name, child = child_of(kiln)
    with child:
        firing = child.post("/firings", json={"name": "Jug"}).json()
        assert firing["ticket"] == f"{kiln.world.url}/_worlds/{name}/ticket"
        child.post("/_troth/clock", json={"seconds": 600})
        assert child.get(f"/firings/{firing['id']}").json()["state"] == "hot"
    assert (len(kiln.world.journal), kiln.world.account()["fuel"]) == (0, 10_000)


def test_a_new_world_takes_after_the_one_that_made_it(open_kiln):
    kiln = open_kiln(seed=7, pace="instant", variants=["upper-shelf"])
    open_kiln(seed=8)
    with child_of(kiln, pace="quick")[1] as child:
        grandchild = child.post("/_troth/worlds").json()["path"]
        world = child.get(f"{grandchild}/_troth/").json()["world"]
    assert (world["seed"], world["pace"], world["variants"]) == (7, "quick", ["upper-shelf"])


def test_a_deleted_world_is_gone_with_its_streams(kiln):
    name, child = child_of(kiln)
    with child:
        firing = child.post("/firings", json={"name": "Jug"}).json()
        with (
            child.stream("GET", f"/firings/{firing['id']}/events") as stream,
            pytest.raises(httpx.TransportError),
        ):
            kiln.client.delete(f"/_troth/worlds/{name}")
            stream.read()
        assert child.get("/whoami").json() == {"error": "No such world."}


def test_one_tests_worlds_cannot_be_reached_from_anothers(open_kiln):
    made = open_kiln().client.post("/_troth/worlds").json()
    assert open_kiln().client.get(f"{made['path']}/whoami").status_code == 404


@pytest.mark.parametrize(
    "conditions", [{"pace": "quik"}, {"variants": ["uper-shelf"]}, {"variants": "gzipp"}]
)
def test_mistyped_conditions_are_named(open_kiln, conditions):
    with pytest.raises(TrothError, match="Did you mean"):
        open_kiln(**conditions)


@pytest.mark.parametrize("through_its_own_port", [False, True])
def test_a_world_can_have_a_port_of_its_own_until_it_is_deleted(kiln, through_its_own_port):
    made = kiln.client.post("/_troth/worlds", json={"port": 0}).json()
    url = httpx.URL(made["url"])
    with client_of(url) as own:
        assert own.post(url.join("/firings"), json={"name": "Jug"}).json()["ticket"] == f"{url}/ticket"
        assert (own.get("/_troth/journal").json()["total"], kiln.world.journal.total) == (1, 0)
        assert "Cannot listen" in kiln.client.post("/_troth/worlds", json={"port": url.port}).json()["error"]

        deleter = own if through_its_own_port else kiln.client
        assert deleter.delete(f"/_troth/worlds/{made['id']}").status_code == 204
    bind("127.0.0.1", url.port).close()
