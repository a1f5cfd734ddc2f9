import dataclasses
import json

from rclpy.node import Node
from std_msgs.msg import String


@dataclasses.dataclass
class CostmapFilterInfo:
    type: int = 0
    filter_mask_topic: str = ""
    base: float = 0.0
    multiplier: float = 0.0


def _create_publisher(node, kind, *arguments, create=Node.create_publisher, **options):
    if kind is not CostmapFilterInfo:
        return create(node, kind, *arguments, **options)
    publish = (publisher := create(node, String, *arguments, **options)).publish
    publisher.publish = lambda info: publish(String(data=json.dumps(vars(info))))
    return publisher


Node.create_publisher = _create_publisher
