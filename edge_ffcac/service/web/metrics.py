"""Prometheus metrics, read from the service at each scrape so that listening pays nothing for them."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from edge_ffcac.service.listening.view import ServiceView


def make_registry(service: ServiceView) -> CollectorRegistry:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_ServiceCollector(service))
    return registry


class _ServiceCollector(Collector):
    def __init__(self, service: ServiceView) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        yield from self._sources()
        yield from self._outputs()
        yield GaugeMetricFamily("edge_ffcac_classes", "Enrolled classes.", len(self._service.labels))

    def _sources(self) -> Iterator[Metric]:
        by = ["source"]
        up = GaugeMetricFamily("edge_ffcac_source_up", "1 while the source is heard.", labels=by)
        level = GaugeMetricFamily("edge_ffcac_level_dbfs", "The source's level now.", labels=by)
        heard = CounterMetricFamily("edge_ffcac_heard_seconds", "Sound that was listened to.", labels=by)
        dropped = CounterMetricFamily("edge_ffcac_dropped_seconds", "Sound dropped to stay current.", labels=by)
        reconnects = CounterMetricFamily("edge_ffcac_reconnects", "Times that the source came back.", labels=by)
        windows = CounterMetricFamily("edge_ffcac_windows", "Windows of sound.", labels=by)
        computed = CounterMetricFamily("edge_ffcac_computed_windows", "Windows that were not skipped.", labels=by)
        events = CounterMetricFamily("edge_ffcac_events", "Events that started.", labels=[*by, "label"])
        for source in self._service.sources:
            name, status = [source.name], source.status()
            up.add_metric(name, source.state == "heard")
            level.add_metric(name, source.level_db())
            heard.add_metric(name, status["heard_seconds"])
            dropped.add_metric(name, status["dropped_seconds"])
            reconnects.add_metric(name, status["reconnects"])
            windows.add_metric(name, source.windows)
            computed.add_metric(name, source.computed_windows)
            # Every class starts at zero, or `increase` would miss its first event.
            for label, count in (dict.fromkeys(self._service.labels, 0) | dict(source.scoreboard.event_counts)).items():
                events.add_metric([*name, label], count)
        yield from (up, level, heard, dropped, reconnects, windows, computed, events)

    def _outputs(self) -> Iterator[Metric]:
        by = ["output"]
        delivered = CounterMetricFamily("edge_ffcac_output_delivered", "Messages that went out.", labels=by)
        dropped = CounterMetricFamily("edge_ffcac_output_dropped", "Messages that were given up.", labels=by)
        waiting = GaugeMetricFamily("edge_ffcac_output_waiting", "Messages in the queue.", labels=by)
        for outbox in self._service.outboxes:
            delivered.add_metric([outbox.name], outbox.delivered)
            dropped.add_metric([outbox.name], outbox.dropped)
            waiting.add_metric([outbox.name], outbox.waiting)
        yield from (delivered, dropped, waiting)
