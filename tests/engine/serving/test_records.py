import json

import httpx
import pytest

from support.documents import PETS, array, obj, op
from troth._errors import TrothError

REX = {"id": 70, "name": "Rex", "created_at": "2020-02-03T04:05:06Z"}
COUNTRIES = {"GET /countries": op(array(obj("code", code="string")))}


def test_seeded_records_keep_their_ids_and_are_all_that_a_list_shows(bare):
    client = bare(PETS | COUNTRIES)
    [stored] = client.world.seed("/pets", [REX])
    client.world.seed("/countries", [{"code": "NO"}])

    assert REX.items() <= stored.items()
    assert client.get("/pets").json() == [stored] == [client.get("/pets/70").json()]
    assert client.get("/countries").json() == [{"code": "NO"}]


def test_records_are_read_out_and_loaded_again_in_every_way(bare, tmp_path):
    first = bare(PETS)
    first.world.seed("/pets", [REX])
    first.post("/pets", json={"name": "Tom"})
    records, pets = first.get("/_troth/records").json(), first.get("/pets").json()
    assert records == first.world.records() and records["format"] == 1
    (file := tmp_path / "records.json").write_text(json.dumps(records))

    put = bare(PETS, seed=1)
    put.post("/pets", json={"name": "Replaced"})
    assert put.put("/_troth/records", json=records).status_code == 200
    made = put.post("/_troth/worlds", json={"data": records, "port": 0}).json()
    assert httpx.get(f"{made['url']}/pets", verify=False).json() == put.get("/pets").json() == pets

    for data in (file, records):
        again = bare(PETS, seed=2, data=data)
        again.delete("/pets/70")
        again.world.reset()
        assert again.get("/pets").json() == pets


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({"collections": {"/pest": []}}, "/pets"),
        ({"collections": {"/pets": [REX | {"name": 5}]}}, "name"),
        ({"/pets": [REX]}, "collections"),
        ({"format": 2, "collections": {}}, "format 2"),
    ],
)
def test_wrong_records_are_refused_with_the_file_and_the_cause(bare, tmp_path, data, cause):
    (file := tmp_path / "records.json").write_text(json.dumps(data))
    with pytest.raises(TrothError, match=f"records.json: .*{cause}"):
        bare(PETS, data=file)
    refused = bare(PETS).put("/_troth/records", json=data)
    assert refused.status_code == 400 and cause in refused.json()["error"]
