"""One gRPC stream on a TLS connection of its own, with just enough HTTP/2 for the daemon.

A message costs a few microseconds here, a small part of what it costs the daemon, and there are no threads.
"""

import socket
import ssl
import struct

_DATA, _HEADERS, _RESET, _SETTINGS, _PING, _GO_AWAY, _WINDOW_UPDATE = 0, 1, 3, 4, 6, 7, 8
_ACK = _END_STREAM = 1
_END_HEADERS = _INITIAL_WINDOW_SIZE = 4
_FIRST_WINDOW, _WIDEST_WINDOW, _LARGEST_FRAME = 65535, 2**31 - 1, 16384
# A frame's length and type, its flags, and its stream. Then a message's compression and length.
_FRAME, _MESSAGE = struct.Struct(">IBI"), struct.Struct(">BI")


def _frame(kind, flags, stream, payload):
    return _FRAME.pack(len(payload) << 8 | kind, flags, stream) + payload


def _header(name, value):
    """HPACK's literal form, for texts under 127 bytes."""
    return bytes([0, len(name), *name.encode(), len(value), *value.encode()])


def tls_context(certificate):
    context = ssl.create_default_context(cafile=certificate)
    context.set_alpn_protocols(["h2"])
    return context


class BareStream:
    """It grants the daemon 2 GiB once, which no run uses up. One thread owns it."""

    def __init__(self, address, context, token, method):
        host, _, port = address.rpartition(":")
        plain = socket.create_connection((host, int(port)), timeout=60)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket = context.wrap_socket(plain, server_hostname="tileyard")
        self.socket.setblocking(False)
        self._frames, self._messages, self._unsent = bytearray(), bytearray(), bytearray()
        self._windows = [_FIRST_WINDOW, _FIRST_WINDOW]  # the connection's and the stream's
        self._initial_window = _FIRST_WINDOW
        headers = {":method": "POST", ":scheme": "https", ":path": method, ":authority": "tileyard"}
        headers |= {"content-type": "application/grpc", "te": "trailers", "authorization": f"Bearer {token}"}
        self._write(
            b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
            + _frame(_SETTINGS, 0, 0, struct.pack(">HI", _INITIAL_WINDOW_SIZE, _WIDEST_WINDOW))
            + _frame(_WINDOW_UPDATE, 0, 0, struct.pack(">I", _WIDEST_WINDOW - _FIRST_WINDOW))
            + _frame(_HEADERS, _END_HEADERS, 1, b"".join(_header(*header) for header in headers.items()))
        )

    def _write(self, data):
        try:
            self.socket.send(data)
        except ssl.SSLWantWriteError:
            self.socket.settimeout(60)
            self.socket.send(data)
            self.socket.setblocking(False)

    def send(self, message):
        self._unsent += _MESSAGE.pack(0, len(message)) + message
        self._flush()

    def _flush(self):
        while (count := min(len(self._unsent), _LARGEST_FRAME, *self._windows)) > 0:
            self._write(_frame(_DATA, 0, 1, self._unsent[:count]))
            del self._unsent[:count]
            self._windows = [window - count for window in self._windows]

    def receive(self):
        """The messages that one TLS record completes. Call it whenever the socket is readable."""
        try:
            data = self.socket.recv(_LARGEST_FRAME)
        except ssl.SSLWantReadError:
            return
        if not data:
            raise ConnectionError("the daemon closed a connection")
        frames, messages = self._frames, self._messages
        frames += data
        while len(frames) >= _FRAME.size:
            head, flags, stream = _FRAME.unpack_from(frames)
            if len(frames) < (end := _FRAME.size + (head >> 8)):
                break
            if head & 255 == _DATA:
                messages += frames[_FRAME.size : end]
            else:
                self._take(head & 255, flags, stream, frames[_FRAME.size : end])
            del frames[:end]
        while len(messages) >= _MESSAGE.size:
            if len(messages) < (end := _MESSAGE.size + _MESSAGE.unpack_from(messages)[1]):
                break
            yield bytes(messages[_MESSAGE.size : end])
            del messages[:end]

    def _take(self, kind, flags, stream, payload):
        if kind in (_RESET, _GO_AWAY) or (kind == _HEADERS and flags & _END_STREAM):
            raise ConnectionError(f"the daemon ended a stream: {bytes(self._messages + payload)}")
        if kind == _PING and not flags & _ACK:
            self._write(_frame(_PING, _ACK, 0, payload))
        elif kind == _SETTINGS and not flags & _ACK:
            window = dict(struct.iter_unpack(">HI", payload)).get(_INITIAL_WINDOW_SIZE, self._initial_window)
            self._windows[1] += window - self._initial_window
            self._initial_window = window
            self._write(_frame(_SETTINGS, _ACK, 0, b""))
        elif kind == _WINDOW_UPDATE:
            self._windows[stream] += int.from_bytes(payload)
        self._flush()
