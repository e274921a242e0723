from edgewalk.models.loading import SHIPPED


def test_exporting_the_shipped_weights(cli, tmp_path):
    assert "choose with --task lv or --task cscr" in cli("export", "shipped", "-o", tmp_path).err
    assert cli("export", "shipped", "--task", "cscr", "-o", tmp_path).code == 0
    for shipped in (SHIPPED / "cscr").iterdir():
        assert (tmp_path / shipped.name).read_bytes() == shipped.read_bytes()
