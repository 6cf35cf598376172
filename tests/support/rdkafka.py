"""A client that shares no code with crosswire: librdkafka, through confluent-kafka."""

import time
from uuid import uuid4

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from tests.support.waiting import wait_until

TIMEOUT = 60


class RdkafkaClient:
    def __init__(self, broker):
        self._settings = {
            "bootstrap.servers": broker,
            "log_level": 2,
            "reconnect.backoff.max.ms": 500,
        }
        self.admin = AdminClient(self._settings)

    def topics(self):
        """Each topic's metadata, by name."""
        return self.admin.list_topics(timeout=TIMEOUT).topics

    def create_topic(self, name, partitions=1, config=None):
        topic = NewTopic(name, partitions, config=config or {})
        # On a ZooKeeper cluster, a deleted topic of this name lingers for a moment.
        wait_until(
            lambda: not self.admin.create_topics([topic])[name].exception(TIMEOUT),
            TIMEOUT,
            f"Kafka to create {name}",
        )
        wait_until(lambda: name in self.topics(), TIMEOUT, f"the topic {name}")

    def delete_topic(self, name):
        self.admin.delete_topics([name])[name].result(TIMEOUT)
        wait_until(lambda: name not in self.topics(), TIMEOUT, f"Kafka to delete {name}")

    def producer(self, options=None):
        return Producer({**self._settings, "enable.idempotence": True, **(options or {})})

    def produce(self, topic, records, options=None, *, abort=False, **fields):
        """Send (key, value) pairs, and return the acknowledged messages.

        `options` are librdkafka's. With a `transactional.id` among them the records make one
        transaction, committed unless `abort`. `fields` are `partition`, `headers` or `timestamp`.
        """
        producer = self.producer(options)
        transactional = "transactional.id" in (options or {})
        if transactional:
            producer.init_transactions(TIMEOUT)
            producer.begin_transaction()
        producer.list_topics(topic, TIMEOUT)  # or it looks the topic up a second later
        sent = []
        for key, value in records:
            producer.produce(topic, value, key, on_delivery=lambda _, m: sent.append(m), **fields)
            if len(producer) >= 50_000:
                producer.flush(TIMEOUT)
        assert producer.flush(TIMEOUT) == 0, f"records for {topic} were not acknowledged"
        assert not (errors := [message.error() for message in sent if message.error()]), errors[0]
        if transactional:
            (producer.abort_transaction if abort else producer.commit_transaction)(TIMEOUT)
        return sent

    def read(self, *topics, isolation="read_committed"):
        """Every message of the topics up to their ends, by topic, partition and offset."""
        known = self.topics()
        unread = {(topic, number) for topic in topics for number in known[topic].partitions}
        consumer = Consumer(
            {
                **self._settings,
                "group.id": f"foreign-{uuid4()}",
                "enable.auto.commit": False,
                "enable.partition.eof": True,
                "isolation.level": isolation,
                "fetch.wait.max.ms": 10,
                "fetch.queue.backoff.ms": 10,
            }
        )
        try:
            consumer.assign([TopicPartition(*place, OFFSET_BEGINNING) for place in unread])
            messages = list(_to_the_ends(consumer, unread))
        finally:
            consumer.close()
        return sorted(messages, key=lambda m: (m.topic(), m.partition(), m.offset()))


def _to_the_ends(consumer, unread):
    deadline = time.monotonic() + TIMEOUT
    while unread:
        assert time.monotonic() < deadline, f"never reached the end of {sorted(unread)}"
        for message in consumer.consume(10_000, 0.02):
            if not message.error():
                deadline = time.monotonic() + TIMEOUT
                yield message
            else:
                assert message.error().code() == KafkaError._PARTITION_EOF, message.error()
                unread.discard((message.topic(), message.partition()))
