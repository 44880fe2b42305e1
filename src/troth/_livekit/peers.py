"""The host's WebRTC connections, which listen on one address and reach out to nobody."""

import asyncio
import re
from functools import partial

import aioice
from aiortc import RTCBundlePolicy, RTCConfiguration, RTCPeerConnection, RTCSessionDescription
from aiortc.rtcdtlstransport import RtpReceiver, RtpRouter
from aiortc.rtp import RtpPacket

# A client's candidates are addresses to send packets to, and names to look up. Without them the host
# answers only those who reach it with the right password, which is all that a server has to do.
_CANDIDATES = re.compile(r"^a=(candidate:|end-of-candidates).*\n?", re.MULTILINE)
_SECTION_START = re.compile(r"^(?=m=)", re.MULTILINE)
_STREAM_ID_EXTENSIONS = re.compile(r"^a=extmap:.*rtp-stream-id\r?\n", re.MULTILINE)


class Peer(RTCPeerConnection):
    def __init__(self, address: str) -> None:
        # Without an empty list of servers, aiortc would ask a public STUN server.
        super().__init__(RTCConfiguration(iceServers=[], bundlePolicy=RTCBundlePolicy.MAX_BUNDLE))
        self._address = address
        self._offer = ""

    async def accept(self, kind: str, sdp: str) -> None:
        """Take the client's offer or answer."""
        self._offer = sdp if kind == "offer" else ""
        await self.setRemoteDescription(RTCSessionDescription(_CANDIDATES.sub("", sdp), kind))

    async def describe(self) -> str:
        """Make the answer to an offer, or else an offer."""
        transports = [each.receiver.transport for each in self.getTransceivers()]
        for transport in [*transports, self.sctp.transport] if self.sctp else transports:
            # aioice has no setting for this, and would bind every address but loopback.
            ice = transport.transport._connection
            setattr(ice, "get_component_candidates", partial(_gather, ice, self._address))  # noqa: B010
            if not isinstance(transport._rtp_router, _Router):
                transport._rtp_router = _Router()
        await self.setLocalDescription()
        head, *sections = _SECTION_START.split(self.localDescription.sdp)
        # All sections share the first one's transport, and a client warns of candidates in the others.
        sections[1:] = [_CANDIDATES.sub("", section) for section in sections[1:]]
        # aiortc does not know these. A client that finds them refused cannot offer simulcast video later.
        for index, offered in enumerate(_SECTION_START.split(self._offer)[1:]):
            sections[index] += "".join(_STREAM_ID_EXTENSIONS.findall(offered))
        return head + "".join(sections)

    async def flush(self) -> None:
        """Wait until the client has acknowledged all that was sent on the data channels."""
        sctp = self.sctp
        # `bufferedAmount` does not count what is still on its way.
        while sctp and (sctp._data_channel_queue or sctp._outbound_queue or sctp._sent_queue):
            if self.connectionState != "connected":
                return
            await asyncio.sleep(0.01)


class _Router(RtpRouter):
    """Finds a packet's track by its media section too, since an offer of simulcast video lists no sources."""

    def route_rtp(self, packet: RtpPacket) -> RtpReceiver | None:
        if receiver := self.mid_table.get(packet.extensions.mid or ""):
            self.learned_ssrc_table[packet.ssrc] = receiver
        return super().route_rtp(packet)


async def _gather(
    ice: aioice.Connection, address: str, component: int, addresses: list[str]
) -> list[aioice.Candidate]:
    return await aioice.Connection.get_component_candidates(ice, component, [address])
