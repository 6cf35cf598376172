"""No test here connects to anything: the settings are checked before a client is used."""

import click
import pytest

from crosswire.cli.commands._language_model import language_model_options
from crosswire.schemas.errors import FatalError, UnavailableError
from crosswire.schemas.schema_registry import _Registry


def model(url, secret):
    command = click.command()(language_model_options(lambda language_model: language_model))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CROSSWIRE_MODEL_KEY", secret)
        return command(["--model-url", url], standalone_mode=False)


@pytest.mark.parametrize(("use", "name"), [(model, "MODEL"), (_Registry, "SCHEMA_REGISTRY")])
def test_no_secret_goes_to_another_host_over_http_unless_that_is_allowed(monkeypatch, use, name):
    opt_in = f"CROSSWIRE_{name}_ALLOW_CLEARTEXT"
    for url, secret in (("http://far.invalid", "u:s3cret"), ("http://u:s3cret@far.invalid", "")):
        with pytest.raises(FatalError, match=f"to far.invalid unencrypted.* {opt_in}") as refusal:
            use(url, secret)
        assert "s3cret" not in str(refusal.value)
    assert use("http://far.invalid", "")
    for url in ("https://far.invalid", "http://localhost:1", "http://[::1]:1"):
        assert use(url, "u:s3cret")
    monkeypatch.setenv(opt_in, "true")
    assert use("http://far.invalid", "u:s3cret")


def test_each_of_a_registrys_urls_is_checked_and_a_refusal_makes_no_dead_letter():
    with pytest.raises(UnavailableError, match="unencrypted"):
        _Registry("https://one.invalid, http://two.invalid", "u:s3cret")
    with pytest.raises(UnavailableError, match="unencrypted"):
        _Registry("https://u:s3cret@one.invalid,http://two.invalid", None)
