"""Publishers on two implementations of DDS: real `rclpy` over Fast DDS, and Cyclone DDS with ROS's names."""

import importlib
import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal
from unittest.mock import patch

import isolation
import rclpy
from cyclonedds.core import Policy, Qos
from cyclonedds.domain import Domain, DomainParticipant
from cyclonedds.idl import make_idl_struct, types
from cyclonedds.pub import DataWriter
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic
from messages import SECOND, Message
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

Delivery = Literal["best effort", "reliable", "latched"]

# What ROS's layer over Cyclone DDS sets up to keep discovery on this host.
CYCLONE_LOCALHOST = """<CycloneDDS><Domain>
<General><Interfaces><NetworkInterface address="127.0.0.1"/></Interfaces>
<AllowMulticast>false</AllowMulticast></General>
<Discovery><ParticipantIndex>auto</ParticipantIndex><MaxAutoParticipantIndex>32</MaxAutoParticipantIndex>
<Peers><Peer address="localhost"/></Peers></Discovery>
</Domain></CycloneDDS>"""


def wait_for(condition: Callable[[], object], what: str, seconds: float = 20) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.02)


@dataclass
class Publisher:
    send: Callable[[bytes], object]
    listeners: Callable[[], int]


class Node(ABC):
    def __init__(self) -> None:
        isolation.require()
        self.publishers: dict[str, Publisher] = {}
        self.log: list[tuple[str, int, Message]] = []

    @abstractmethod
    def advertise(self, topic: str, type_name: str, delivery: Delivery = "reliable") -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    def await_listener(self, *topics: str) -> None:
        for topic in topics:
            wait_for(self.publishers[topic].listeners, f"a listener on {topic}")

    def publish(self, topic: str, message: Message) -> None:
        self.log.append((topic, time.time_ns(), message))
        self.publishers[topic].send(message.data)


class Rclpy(Node):
    def __init__(self, domain: int, **variables: str) -> None:
        super().__init__()
        self.context = rclpy.Context()
        with patch.dict(os.environ, variables):
            self.context.init(domain_id=domain, initialize_logging=False)
            self.node = rclpy.create_node("robot", context=self.context, enable_rosout=False)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)

    def advertise(self, topic: str, type_name: str, delivery: Delivery = "reliable") -> None:
        package, _, name = type_name.split("/")
        qos = QoSProfile(
            depth=10,
            reliability=ReliabilityPolicy.BEST_EFFORT if delivery == "best effort" else ReliabilityPolicy.RELIABLE,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if delivery == "latched" else DurabilityPolicy.VOLATILE,
        )
        publisher = self.node.create_publisher(getattr(importlib.import_module(f"{package}.msg"), name), topic, qos)
        self.publishers[topic] = Publisher(publisher.publish, publisher.get_subscription_count)

    def spin_until(self, condition: Callable[[], object], what: str) -> None:
        def has_come() -> object:
            self.executor.spin_once(timeout_sec=0.02)
            return condition()

        wait_for(has_come, what)

    def close(self) -> None:
        if self.context.ok():
            self.executor.shutdown()
            self.node.destroy_node()
            self.context.shutdown()


class Cyclone(Node):
    def __init__(self, domain: int) -> None:
        super().__init__()
        self.domain = Domain(domain, CYCLONE_LOCALHOST)
        self.participant = DomainParticipant(domain)

    def topic(self, dds_name: str, type_name: str) -> Topic:
        """A topic whose samples are their bytes, which saves declaring each of ROS's types again."""
        package, kind, name = type_name.split("/")
        sample = make_idl_struct(name, f"{package}::{kind}::dds_::{name}_", {"data": types.uint8})
        sample.serialize = lambda self, **_: self.data
        sample.deserialize = classmethod(lambda cls, data, **_: cls(bytes(data)))
        return Topic(self.participant, dds_name, sample)

    def writer(self, dds_name: str, type_name: str, delivery: Delivery = "reliable") -> Publisher:
        writer = DataWriter(self.participant, self.topic(dds_name, type_name), cyclone_qos(delivery))
        return Publisher(
            lambda data: writer.write(writer.topic.data_type(data)), lambda: len(writer.get_matched_subscriptions())
        )

    def reader(self, dds_name: str, type_name: str, delivery: Delivery = "reliable") -> Any:
        return DataReader(self.participant, self.topic(dds_name, type_name), cyclone_qos(delivery))

    def advertise(self, topic: str, type_name: str, delivery: Delivery = "reliable") -> None:
        self.publishers[topic] = self.writer(f"rt{topic}", type_name, delivery)

    def close(self) -> None:
        # The binding deletes an entity, with all that it holds, when the last reference goes.
        self.publishers.clear()
        self.participant = self.domain = None


def cyclone_qos(delivery: Delivery) -> Qos:
    return Qos(
        Policy.Reliability.BestEffort if delivery == "best effort" else Policy.Reliability.Reliable(SECOND),
        Policy.Durability.TransientLocal if delivery == "latched" else Policy.Durability.Volatile,
        Policy.History.KeepLast(10),
        Policy.DataRepresentation(use_cdrv0_representation=True),
    )
