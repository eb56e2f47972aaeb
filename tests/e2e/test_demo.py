import io
import re

from rich.console import Console

from tests import demo


async def test_the_demo_tells_what_the_cluster_shows():
    output = io.StringIO()
    await demo.main(Console(file=output, soft_wrap=True))
    told = output.getvalue()
    assert "that is being released." in told
    assert "the stranger waits: 0/2 nodes are available: 2 Insufficient cpu." in told
    assert re.search(r"h100 +nvidia.com/gpu +4 ", told)
    assert "2 evictions;" in told
    assert "4 DRA claims, all on workstation/gpu-0." in told
    assert "so 2 notebooks went" in told
