"""The record of ended sign-ins. The browser tests follow a sign-out from its button."""

from ocimon.server.sign_out import EndedSignIns


def test_a_sign_out_that_cannot_be_saved_still_holds_and_is_logged(tmp_path, monkeypatch, caplog):
    not_a_folder = tmp_path / "file"
    not_a_folder.touch()
    monkeypatch.setenv("HOME", str(not_a_folder))
    ended = EndedSignIns()
    ended.add("laptop")
    assert ("laptop" in ended, "phone" in ended) == (True, False)
    assert "only until the next restart" in caplog.text
