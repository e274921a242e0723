from edgewalk.evaluation.summary import print_summary
from edgewalk.tracking.runs import RunRequest, tracked_run


def test_a_run_with_nothing_to_score_on_says_so(capsys):
    tags = {"task": "cscr", "simulated_data": "false"}
    with tracked_run(RunRequest(name="one scan", experiment="unscored", params={}, data_key="", tags=tags)) as run:
        pass
    print_summary(run.id)
    assert "No scores: the data has too few patients" in capsys.readouterr().out
