"""Encryption. A caller knows its peer by a certificate, and the peer knows the caller by a token.

Certificates name roles and not addresses, which change under DHCP and in containers.
"""

from collections.abc import Callable

import grpc


def server_credentials(current_pem: Callable[[], bytes]) -> grpc.ServerCredentials:
    """`current_pem` gives a key and its certificate, and is asked again at each handshake."""
    in_use = current_pem()

    def if_renewed() -> grpc.ServerCertificateConfiguration | None:
        nonlocal in_use
        before, in_use = in_use, current_pem()
        return None if in_use == before else _configuration(in_use)

    return grpc.dynamic_ssl_server_credentials(_configuration(in_use), if_renewed)


def secure_channel(
    address: str, ca: str, peer_name: str, options: list[tuple[str, object]]
) -> grpc.Channel:
    """Reaches only a peer to whom the authority `ca` has given that name."""
    credentials = grpc.ssl_channel_credentials(ca.encode())
    naming = ("grpc.ssl_target_name_override", peer_name)
    return grpc.secure_channel(address, credentials, [*options, naming])


def _configuration(pem: bytes) -> grpc.ServerCertificateConfiguration:
    return grpc.ssl_server_certificate_configuration([(pem, pem)])
