"""A version-1 tracking store, in another folder and under another MLflow than those that it was written in."""

import csv
import shutil

import pytest
from support import STORED, configure

from edgewalk.tracking import store
from edgewalk.training.procedure import train

STUDY = "7b19c97f90114566b9c5f114061db797"
TRACER = "f8e3e5f899684a25a9c5875d6478e8b7"
CSCR_RUN = "3ca1c5e7a1244ec293e433d402cede9e"
STOPPED = {
    "df899996182242498347159e9940371a": (
        "lv.locator.widths=[8,12,16] lv.network.widths=[8,12,16] lv.agent.width=8 lv.agent.replay=512 lv.agent.prefill=256 lv.agent.epochs=2",
        ["agent 2/2"],
    ),
    "988692ba408c4c7a89bbe1e8d24a8acb": (
        "task=cscr cscr.ilm.widths=[12,16,16,16] cscr.agent.width=4 cscr.agent.replay=512 cscr.ilm.epochs=2 "
        "cscr.standard_height=false cscr.complications=false cscr.real_share=0.4 cscr.ilm.fine_maps=false",
        ["ilm 2/2", "agent_both 1/1"],
    ),
}


@pytest.fixture(scope="module")
def stored_home(tmp_path_factory):
    return shutil.copytree(STORED / "v1/runs", tmp_path_factory.mktemp("moved") / "runs")


@pytest.fixture(autouse=True)
def use_it(stored_home, monkeypatch):
    monkeypatch.setenv("EDGEWALK_HOME", str(stored_home))


def test_compare(cli):
    rows = list(csv.DictReader(cli("compare", STUDY, "--csv").out.splitlines()))
    assert [(row["model"], row["f_measure"], row["ef_error"], row["difference_low"]) for row in rows] == [
        ("tracer", "0.974297", "1.11396", ""),
        ("tracer, without agent", "0.976776", "1.636421", "0.00201"),
        ("attention_unet", "0.925423", "6.492413", "-0.062362"),
    ]
    assert "| Dense-DuelDDQN | 2.59 | 1.02 |" in cli("compare", CSCR_RUN).out


@pytest.mark.parametrize(("run", "task"), [(TRACER, "lv"), (CSCR_RUN, "cscr")])
def test_export(run, task, cli, tmp_path):
    assert cli("export", run, "-o", tmp_path).code == 0
    for stored in (STORED / "v1/models" / task).iterdir():
        assert (tmp_path / stored.name).read_bytes() == stored.read_bytes()


@pytest.mark.parametrize("run", STOPPED)
def test_a_stopped_run_goes_on_from_its_checkpoint(run, capsys, stored_home):
    overrides, epochs_left = STOPPED[run]
    assert train(configure("experiment=stopped", *overrides.split())) == run
    trained = [line.split("  ")[1] for line in capsys.readouterr().out.splitlines() if line.endswith(" s)")]
    assert trained == epochs_left
    assert store.find_run(run).info.status == "FINISHED"
    assert (stored_home / "artifacts" / run / "artifacts/model/model.json").exists()


def test_a_run_of_a_later_release_is_refused(cli):
    client = store.connect()
    run = client.create_run(store.experiment_id(client, "later"), tags={"format_version": "99"})
    assert "newer edgewalk" in cli("compare", run.info.run_id).err
