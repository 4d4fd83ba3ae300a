"""Runs the template's CloudFront function, with Chromium as the JavaScript engine."""

import re
import unittest
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from harness import Harness

TEMPLATE = (Path(__file__).parents[2] / "template.yaml").read_text()
[CODE] = re.findall(r"FunctionCode: \|\n((?: {8}.*\n)+)", TEMPLATE)
# As CloudFront's guide describes the request: `rawQueryString()` is undefined without a question mark.
RUN = f"""{CODE}
const [method, uri, query, headers] = arguments;
const request = {{ method, uri, headers, querystring: {{ parsed: {{}} }}, rawQueryString: () => query ?? undefined }};
return JSON.parse(JSON.stringify(handler({{ request }})));
"""
HOST = {"host": {"value": "Go.Example.org"}}
FORGED = {f"x-shortstop-{name}": {"value": "forged"} for name in ("host", "path", "query")}


class ViewerRequest(unittest.TestCase):
    @classmethod
    def setUpClass(cls) -> None:
        cls.browser = cls.enterClassContext(Harness())
        cls.browser.folder = Path(cls.enterClassContext(TemporaryDirectory()))
        cls.browser.start_browser()

    def passed_on(self, path: str, query: str | None = None) -> Any:
        return self.browser.driver.execute_script(RUN, "GET", path, query, FORGED | HOST)

    def with_header(self, path: str, name: str, value: str, method: str = "GET") -> Any:
        return self.browser.driver.execute_script(RUN, method, path, None, HOST | {name: {"value": value}})

    def test_a_prefetch_of_a_link_is_declined(self) -> None:
        for name, value in [
            ("sec-purpose", "prefetch"),
            ("sec-purpose", "prefetch;prerender"),
            ("purpose", "prefetch"),
            ("x-moz", "prefetch"),
            ("x-purpose", "preview"),
        ]:
            answer = self.with_header("/apple", name, value)
            self.assertEqual([answer["statusCode"], answer["headers"]["cache-control"]], [419, {"value": "no-store"}])

    def test_other_requests_with_a_purpose_are_passed_on(self) -> None:
        for path in ["/api/v1/links", "/app", "/app/links"]:
            self.assertEqual(self.with_header(path, "sec-purpose", "prefetch")["uri"], path)
        self.assertEqual(self.with_header("/sale", "sec-purpose", "prefetch", "POST")["uri"], "/sale")
        self.assertEqual(self.with_header("/sale", "purpose", "billing")["uri"], "/sale")

    def test_the_origin_gets_the_viewers_own_host_and_path(self) -> None:
        for path, for_gateway in [
            ("/a%2Fb", "/a%2Fb"),
            ("/ping", "/ping."),
            ("/sping", "/sping."),
            ("/pings", "/pings"),
            ("/sale&a={1}|[2]%", "/sale&a=%7B1%7D%7C%5B2%5D%25"),
        ]:
            request = self.passed_on(path)
            believed = [request["headers"][f"x-shortstop-{name}"]["value"] for name in ("host", "path")]
            self.assertEqual([request["uri"], *believed], [for_gateway, "go.example.org", path])

    def test_the_query_goes_into_a_header_as_it_was_sent(self) -> None:
        awkward = "z=a|b&j={x}&l[]=^`&z=%2f%25+%E9&flag&&"
        for query, header in [
            (None, "?"),
            ("", "?"),
            (awkward, f"?{awkward}"),
            ("é=<😀>", "?%C3%A9=%3C%F0%9F%98%80%3E"),
        ]:
            self.assertEqual(self.passed_on("/sale", query)["headers"]["x-shortstop-query"], {"value": header})

    def test_the_query_is_taken_out_wherever_a_managed_policy_would_forward_it(self) -> None:
        patterns = re.findall(r"PathPattern: (\S+)", TEMPLATE)
        self.assertEqual(len(patterns), 3)
        for pattern in patterns:
            self.assertEqual(self.passed_on(pattern.replace("*", "x"), "a=|")["querystring"], {})
        self.assertEqual(self.passed_on("/apple", "a=|")["querystring"], {"parsed": {}})


if __name__ == "__main__":
    unittest.main()
