"""AWS's prices in us-east-1, as reported in late 2026."""

from usage import Usage

# Dollars for a million.
CLOUDFRONT, EDGE_FUNCTION, GATEWAY, INVOCATION = 1.00, 0.10, 1.00, 0.20
READ_UNIT, WRITE_UNIT, S3_GET, S3_PUT = 0.125, 0.625, 0.40, 5.00
# Dollars for one.
GB_SECOND, TABLE_GB_MONTH, S3_GB_MONTH = 0.0000133334, 0.25, 0.023


def table_requests(usage: Usage) -> float:
    return (usage.reads * READ_UNIT + usage.writes * WRITE_UNIT) / 1e6


def s3_requests(usage: Usage) -> float:
    return (usage.gets * S3_GET + usage.puts * S3_PUT) / 1e6


def requests(usage: Usage) -> float:
    return table_requests(usage) + s3_requests(usage)


def invocation(gigabytes: float, seconds: float) -> float:
    return INVOCATION / 1e6 + gigabytes * seconds * GB_SECOND
