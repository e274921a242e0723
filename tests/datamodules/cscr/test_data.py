from edgewalk.datamodules.cscr.data import load_oct_data, seeds_of


def test_a_scan_that_seeds_training_lesions_is_never_tested_on(tmp_path):
    data = load_oct_data(None, tmp_path, label=None, denoised=False, drawn=12)
    seeds_by_part = []
    for part, scans in data.split(fold=2, lesions_aside=0).items():
        seeds_by_part.append({seed.tobytes() for seed in seeds_of(scans, part)})
    train, val, test = seeds_by_part
    assert len(train | val | test) == len(train) + len(val) + len(test) == 12
