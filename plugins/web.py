"""Reads and searches the web. Both tools are off until you switch them on, and each site is approved first."""

import asyncio
import ipaddress
import re
import socket
from contextlib import suppress
from typing import Any

import httpx

from pannier import ToolError, setting, tool

MAX_BYTES = 10_000_000
MAX_REDIRECTS = 5
RESULTS = 5
HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; Pannier)", "Accept-Encoding": "gzip"}
CLUTTER = "nav, aside, dialog, body > header, body > footer, [role=navigation], [role=banner], [role=contentinfo]"
NAT64 = ipaddress.ip_network("64:ff9b::/96")
GLOBAL_IPV6 = ipaddress.ip_network("2000::/3")


@tool(sends_to="url", examples=["Summarize https://example.com/news"])
async def read_page(url: str) -> str:
    """Reads a web page."""
    response, address, data = await _download(url.strip())
    return f"Source: {address}\n\n{await asyncio.to_thread(_text_of, response, data)}"


@tool(sends_to="${SEARXNG_URL:-https://ollama.com}", examples=["Search the web for today's news"])
async def search_web(query: str) -> list[dict[str, str]]:
    """Searches the web. Cite the url of what you use."""
    searxng = setting("SEARXNG_URL", default="", description="Your SearXNG, such as http://localhost:8888.")
    key = setting("OLLAMA_API_KEY", default="", secret=True, description="To search through ollama.com instead.")
    if not (searxng or key):
        raise ToolError("Nothing was sent: give SEARXNG_URL or OLLAMA_API_KEY on the Tools page.")
    hits = await (_ask_searxng(searxng, query) if searxng else _ask_ollama(key, query))
    return [
        {"title": hit.get("title") or "", "url": hit["url"], "text": " ".join((hit.get("content") or "").split()[:60])}
        for hit in hits[:RESULTS]
        if hit.get("url")
    ]


async def _ask_searxng(base: str, query: str) -> Any:
    """The user chose this address, so it may be a private one. A redirect from it is not followed."""
    address = base.partition("?")[0].rstrip("/").removesuffix("/search") + "/search"
    try:
        async with httpx.AsyncClient(transport=httpx.AsyncHTTPTransport(), headers=HEADERS, timeout=20) as client:
            response = await client.get(address, params={"q": query, "format": "json"})
        if response.status_code == 403:
            raise ToolError("SearXNG refuses to answer in JSON; add json to search.formats in its settings.yml.")
        return response.raise_for_status().json()["results"]
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, KeyError, TypeError):
        raise ToolError("No SearXNG answered; check SEARXNG_URL, and that it is running.") from None


async def _ask_ollama(key: str, query: str) -> Any:
    import ollama

    try:
        async with ollama.AsyncClient(headers={"Authorization": f"Bearer {key}"}, timeout=20) as client:
            return (await client.web_search(query, RESULTS)).results
    except ollama.ResponseError as error:
        raise ToolError(f"ollama.com answered HTTP {error.status_code}; check OLLAMA_API_KEY and its limits.") from None
    except (ConnectionError, httpx.HTTPError):
        raise ToolError("ollama.com cannot be reached; check the connection.") from None


async def _download(written: str) -> tuple[httpx.Response, str, bytes]:
    """Returns the last response, its address and its content. Each redirect passes the same check."""
    try:
        url = httpx.URL(written if re.match(r"\w+://", written) else f"https://{written}")
        for _ in range(MAX_REDIRECTS + 1):
            # A transport of its own: a proxy, or a connection kept for another name, would get around the check.
            async with httpx.AsyncHTTPTransport() as transport:
                response = await _get(transport, url)
                if not response.has_redirect_location:
                    return response, str(url), await _content(response, url.host)
                url = url.join(response.headers["Location"])
    except (httpx.InvalidURL, UnicodeError):
        raise ToolError("That is not a web address; write it as https://host/page.") from None
    except (httpx.HTTPError, OSError) as error:
        raise ToolError(f"{url.host} cannot be reached ({str(error) or type(error).__name__}).") from None
    raise ToolError(f"The page redirects more than {MAX_REDIRECTS} times.")


async def _get(transport: httpx.AsyncHTTPTransport, url: httpx.URL) -> httpx.Response:
    """Connects to an address that was checked, as the name could resolve to another if it were looked up again."""
    if url.scheme not in ("http", "https") or not url.host or url.userinfo:
        raise ToolError("Only http and https addresses without a user name can be read.")
    name = url.raw_host.decode()
    found = await asyncio.get_running_loop().getaddrinfo(name, None, type=socket.SOCK_STREAM)
    addresses = [str(entry[4][0]) for entry in found]
    if not all(map(_is_public, addresses)):
        raise ToolError(f"{url.host} is on this machine or a private network, which this tool does not read.")
    headers = HEADERS | {"Host": url.netloc.decode()}
    extensions = {"sni_hostname": name, "timeout": httpx.Timeout(20, connect=5).as_dict()}

    async def send(address: str) -> httpx.Response:
        request = httpx.Request("GET", url.copy_with(host=address), headers=headers, extensions=extensions)
        return await transport.handle_async_request(request)

    for address in addresses[:-1][:2]:
        with suppress(httpx.ConnectError, httpx.ConnectTimeout):
            return await send(address)
    return await send(addresses[-1])


def _is_public(written: str) -> bool:
    address = ipaddress.ip_address(written)
    if isinstance(address, ipaddress.IPv6Address):
        inner = ipaddress.IPv4Address(address.packed[-4:]) if address in NAT64 else address.sixtofour
        if inner or address not in GLOBAL_IPV6:
            return inner is not None and _is_public(str(inner))
    return address.is_global and not address.is_multicast and not any(address in own for own in _own_networks())


def _own_networks() -> list[ipaddress.IPv4Network | ipaddress.IPv6Network]:
    """This machine and its neighbours can have public addresses, as they mostly do under IPv6."""
    import psutil

    networks = []
    for one in (one for interface in psutil.net_if_addrs().values() for one in interface):
        if one.family in (socket.AF_INET, socket.AF_INET6):
            bits = int(ipaddress.ip_address(one.netmask or "255.255.255.255")).bit_count() or 32
            prefix = 64 if one.family == socket.AF_INET6 else bits
            networks.append(ipaddress.ip_network((one.address.partition("%")[0], prefix), strict=False))
    return networks


async def _content(response: httpx.Response, host: str) -> bytes:
    if not response.is_success:
        raise ToolError(f"{host} answered HTTP {response.status_code} {response.reason_phrase}.")
    # Stronger or layered compression could fill the memory from one packet.
    if response.headers.get("Content-Encoding", "").lower() not in ("", "identity", "gzip"):
        raise ToolError(f"{host} sent the page in an encoding that was not asked for.")
    data = bytearray()
    async for piece in response.aiter_bytes():
        data += piece
        if len(data) > MAX_BYTES:
            raise ToolError(f"The page is over {MAX_BYTES // 10**6} MB; download it and attach it instead.")
    return bytes(data)


def _text_of(response: httpx.Response, data: bytes) -> str:
    """Reads a page as it would be read as an attachment, but without the menus around it."""
    from bs4 import BeautifulSoup

    from pannier.documents.content import Unreadable
    from pannier.documents.intake import read
    from pannier.documents.read_html import page_text

    if "html" in response.headers.get("Content-Type", "").lower():
        page = BeautifulSoup(data, "lxml", from_encoding=response.charset_encoding)
        for clutter in page.select(CLUTTER):
            clutter.extract()
        main = next((one for one in page.select("main:not([hidden]), [role=main]") if one.get_text().strip()), page)
        text = page_text(str(main))
    else:
        try:
            content = read("page", data)
        except Unreadable as error:
            raise ToolError(f"The page {error}") from None
        text = "\n".join([*(passage.text for passage in content.passages), content.remark]) if content.passages else ""
    if not text.strip():
        raise ToolError("The page has no text to read; it may be a picture, or need JavaScript.")
    return text.strip()
