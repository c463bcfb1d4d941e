"""What counts as this machine."""

import ipaddress


def is_loopback(host: str) -> bool:
    """Takes an IP address or a host name. No name is looked up, as its answer could change."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback
