"""The entry point of the MIP server subprocess. Its argument is the connection's file descriptor.

It is separate from `mip_server`, whose message classes must not be pickled as part of `__main__`.
"""

import sys
from multiprocessing.connection import Connection

from newstune.ilp.mip.mip_server import serve_requests

if __name__ == "__main__":
    serve_requests(Connection(int(sys.argv[1])))
