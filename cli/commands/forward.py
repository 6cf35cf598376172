"""`crosswire forward`."""

import math
from dataclasses import replace
from typing import Any

import click

from crosswire.agents.registry import STREAMS
from crosswire.cli.commands._broker import broker_options, run, session_timeout_option
from crosswire.cli.commands._filters import filter_options
from crosswire.schemas.errors import FatalError
from crosswire.sinks.alert_filter import AlertFilter
from crosswire.streams.security import read_secret
from crosswire.streams.settings import Settings


@click.command("forward")
@click.option("--url", help="The webhook. Or set CROSSWIRE_WEBHOOK_URL or its _FILE.")
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["json", "slack", "alertmanager"], case_sensitive=False),
    default="json",
    show_default=True,
    help="JSON is signed with CROSSWIRE_WEBHOOK_SECRET or its _FILE.",
)
@click.option(
    "--group",
    help="The consumer group that stores its offsets. By default each webhook has its own.",
)
@click.option("--from-start", is_flag=True, help="A new group begins with the oldest alerts.")
@click.option("--exit-at-end", is_flag=True, help="Stop at the alerts that Kafka has now.")
@click.option("--skip", metavar="ID", multiple=True, help="Leave out this alert.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, 600, min_open=True),
    default=15,
    show_default=True,
    help="Seconds to wait for an answer before trying again.",
)
@click.option(
    "--resend-interval",
    type=click.FloatRange(0.1, 3600),
    default=15,
    show_default=True,
    help="Seconds between repeats to Alertmanager, which forgets its alerts when it restarts.",
)
@click.option("--port", type=click.IntRange(1, 65535), help="Serve /metrics, /healthz, /readyz.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address for --port.")
@session_timeout_option
@filter_options(min_severity="warning", audience="players")
@broker_options()
def command(
    settings: Settings,
    wanted: AlertFilter,
    max_age: float,
    url: str | None,
    format_name: str,
    group: str | None,
    from_start: bool,
    exit_at_end: bool,
    skip: tuple[str, ...],
    timeout: float,
    resend_interval: float,
    port: int | None,
    host: str,
    session_timeout: float,
) -> None:
    """Send alerts to a webhook, Slack or Alertmanager.

    Each is sent at least once. Finance alerts are sent only if --detector names finance, and the
    server's only if --audience names it. Filters can be repeated.
    """
    from crosswire.cli.services.forward import Forwarder
    from crosswire.cli.services.logs import start_logging
    from crosswire.sinks.alertmanager import AlertmanagerSender, alerts_url
    from crosswire.sinks.consumer import GroupConfig
    from crosswire.sinks.delivery import WebhookSender, log
    from crosswire.sinks.endpoint import URL_VARIABLE, Endpoint
    from crosswire.sinks.formats import SECRET_VARIABLE, SignedJson, Slack
    from crosswire.sinks.selection import Selection
    from crosswire.streams.kafka.cluster import Cluster

    if group == settings.prefix:
        raise FatalError(f"--group: {group} is the workers' group. Choose another name")
    if not wanted.detectors:
        personal = {name for name, stream in STREAMS.items() if stream.personal}
        wanted = replace(wanted, excluded_detectors=personal.union(wanted.excluded_detectors))
    start_logging()
    endpoint = Endpoint(url or read_secret(URL_VARIABLE), timeout)
    cluster = Cluster(settings, retry_timeout=math.inf)
    selection = Selection(cluster, wanted, with_erasures=True, max_age=max_age, skipped_ids=skip)
    sender: WebhookSender[Any]
    if format_name == "alertmanager":
        endpoint.url = alerts_url(endpoint.url)
        sender = AlertmanagerSender(endpoint, selection, cluster, resend_interval)
    elif format_name == "slack":
        sender = WebhookSender(endpoint, Slack(), selection)
    else:
        if (secret := read_secret(SECRET_VARIABLE)) is None:
            log.warning(f"requests are not signed; set {SECRET_VARIABLE}")
        sender = WebhookSender(endpoint, SignedJson(secret), selection)
    for id in skip:
        log.warning("skipping, as asked", alert=id)
    base_name = f"{settings.prefix}-forward-{format_name}"
    config = GroupConfig(
        group or base_name,
        session_timeout,
        from_start,
        sender.fingerprint(),
        None if group else base_name,
    )
    run(Forwarder(cluster, sender, config, exit_at_end=exit_at_end).run(host, port))
