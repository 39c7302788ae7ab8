"""For a bridge or a wire protocol, which works on channels and not on nodes."""

from flow_lsp.runtime.actions.action import (
    Activation,
    PeerHandler,
    RemotePeer,
    Run,
    action_of,
    as_remote_peer,
    wants_api_key,
)
from flow_lsp.runtime.scheduling.fibers import Waiting
from flow_lsp.runtime.scheduling.signals import Blocker, Signal, changed
from flow_lsp.runtime.streams.batches import Batch, Typed, in_batches, like, size_of_batch
from flow_lsp.runtime.streams.channel import ANYONE, HOST, Buffers, Channel, Cursor
from flow_lsp.runtime.streams.node import DefaultNodeMap, ScratchNodeMap
from flow_lsp.runtime.values.codec import ValueCodec, tag_of
