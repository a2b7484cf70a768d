"""Cameras and other network streams."""

import logging
import socket
import ssl
import time
from collections.abc import Generator
from pathlib import Path
from urllib.parse import urlsplit

import av

from edge_ffcac.runtime.audio.addresses import public_address
from edge_ffcac.runtime.audio.container import decode, open_container, track_problem
from edge_ffcac.runtime.audio.resample import Chunk
from edge_ffcac.runtime.audio.sources import STALL_SECONDS, Source, SourceLost
from edge_ffcac.runtime.errors import FfcacError

logger = logging.getLogger(__name__)

SCHEMES = ("rtsp", "rtsps", "http", "https", "rtmp", "rtmps", "tcp", "udp")
TLS_PORTS = {"https": 443, "rtsps": 322, "rtmps": 443}
FFMPEG_CHECKS_RTSPS = av.library_versions["libavformat"] >= (62,)  # FFmpeg 8; earlier ones accept any certificate
CONNECT_SECONDS = 10.0  # a camera on batteries takes several seconds to wake
CHUNK_SECONDS = 0.1
LARGEST_DOWNLOAD = 2**29  # cameras announce an endless stream as a file of a gigabyte or more
AUTHORITY_FILES = (
    "/etc/ssl/certs/ca-certificates.crt",  # Debian and Ubuntu
    "/etc/pki/tls/certs/ca-bundle.crt",  # Red Hat
    "/etc/ssl/cert.pem",  # Alpine
)
OPTIONS = {
    "rtsp_transport": "tcp",
    "allowed_media_types": "audio",
    "analyzeduration": "500000",  # microseconds; by default, five seconds pass before the first sample
    "probesize": "32768",
    "max_size": "4096",  # of a WAV packet
    # A stream may be a playlist, as HLS is, but never of this machine's files.
    "protocol_whitelist": "http,https,httpproxy,tls,tcp,udp,rtp,srtp,rtmp,rtmps,crypto,data",
}
CAUSES: dict[type[Exception], str] = {
    av.HTTPUnauthorizedError: "it refused the user name or password. In a password, write / ? # @ as %2F %3F %23 %40",
    av.HTTPForbiddenError: "it does not let this user have the stream",
    av.HTTPNotFoundError: "it has no stream at that path. The camera's manual gives the URL",
    ConnectionRefusedError: "it refused the connection. Check the port, and that streaming is switched on",
    av.InvalidDataError: "what it sends is not audio. Check the URL's scheme, port and path",
    av.ExitError: "the stream stalled",
}


class Stream(Source):
    """A URL that turns out to be a whole file is heard once, like a file."""

    kind = "stream"

    def __init__(
        self,
        url: str,
        name: str | None = None,
        timeout: float = STALL_SECONDS,
        verify: bool = True,
        channel: int | None = None,
    ) -> None:
        scheme, separator, rest = url.partition("://")
        if not separator or scheme.lower() not in SCHEMES:
            raise FfcacError(f"A stream's URL must start with one of {', '.join(f'{s}://' for s in SCHEMES)}.")
        origin = public_address(url)
        super().__init__(name or origin.partition("://")[2], origin, timeout, channel)
        self._url = f"{scheme.lower()}://{rest}"
        self._verify = verify
        self._heard_at = 0.0
        self._damage_reported = False

    def chunks(self) -> Generator[Chunk, None, None]:
        with self._connect() as container:
            if problem := track_problem(container):
                raise SourceLost(f"the stream {problem}")
            self.endless = not (container.duration and 0 < (container.size or 0) < LARGEST_DOWNLOAD)
            self._heard_at = time.monotonic()
            try:
                for chunk in decode(container, self.origin, CHUNK_SECONDS, self.channel, self._on_damage):
                    yield chunk
                    self._heard_at = time.monotonic()
            except av.FFmpegError as error:
                raise SourceLost(_cause(error)) from None  # FFmpeg's errors quote the whole URL
        if self.endless:
            raise SourceLost("the stream ended")

    def _connect(self) -> av.container.InputContainer:
        options = OPTIONS | {"tls_verify": str(int(self._verify))}
        if self._verify:
            authorities = system_authorities()
            options |= {"ca_file": authorities} if authorities else {}
            _check_certificate(self._url, authorities, self.timeout)
        patience, began = max(CONNECT_SECONDS, self.timeout), time.monotonic()
        try:
            return open_container(self._url, options, (patience, self.timeout))
        except av.FFmpegError as error:
            # Each protocol has its own error for a wait that was broken off, so only the clock tells.
            if time.monotonic() - began >= patience:
                raise SourceLost(
                    f"it did not answer in {patience:g} s. Check its address and the network, or restart it"
                ) from None
            raise SourceLost(_cause(error)) from None

    def _on_damage(self) -> None:
        if self.endless and time.monotonic() - self._heard_at > self.timeout:
            raise SourceLost(f"nothing that could be decoded came for {self.timeout:g} s")
        if not self._damage_reported:
            self._damage_reported = True
            logger.warning("%s: some of the stream is damaged. All that can be decoded is heard.", self.name)


def system_authorities() -> str | None:
    """The file of trusted certificates. The FFmpeg in PyAV's wheel looks only where its own builder had one."""
    defaults = ssl.get_default_verify_paths()
    in_folder = defaults.capath and f"{defaults.capath}/ca-certificates.crt"
    return next(
        (name for name in (defaults.cafile, in_folder, *AUTHORITY_FILES) if name and Path(name).is_file()), None
    )


def _check_certificate(url: str, authorities: str | None, timeout: float) -> None:
    """FFmpeg does not say why it rejects a certificate, and an old one checks none for RTSP."""
    scheme = url.partition("://")[0]
    if scheme not in TLS_PORTS:
        return
    context = ssl.create_default_context(cafile=authorities)
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # FFmpeg accepts the loosely made certificates of cameras
    context.set_ciphers("DEFAULT:@SECLEVEL=1")  # and their older ciphers; nothing is sent over this connection
    try:
        address = urlsplit(url)
        with socket.create_connection((address.hostname, address.port or TLS_PORTS[scheme]), timeout) as link:
            context.wrap_socket(link, server_hostname=address.hostname).close()
    except ssl.SSLCertVerificationError as error:
        cause = "it is for another name" if "mismatch" in error.verify_message else error.verify_message
        raise SourceLost(
            f"its certificate was rejected ({cause}). Check this device's date, add the certificate's authority to "
            "the system's, or give the source verify = false in the configuration"
        ) from None
    except (OSError, ValueError) as error:
        if scheme == "rtsps" and not FFMPEG_CHECKS_RTSPS:
            cause = str(error) if isinstance(error, OSError) else "its URL is malformed"  # that error quotes it
            raise SourceLost(f"its certificate could not be checked ({cause}). Check its address and port") from None
        # Otherwise FFmpeg meets the same fault next and names it, unless it goes through a proxy.


def _cause(error: av.FFmpegError) -> str:
    return next((cause for kind, cause in CAUSES.items() if isinstance(error, kind)), str(error.strerror))
