"""Finding a file on the Hugging Face Hub, with the user's token and HF_ENDPOINT.

The bytes then come as any other file's do: `hf_hub_download` drops what it has when it fails.
"""

import re

import huggingface_hub

from quietscan.data.sources.settings import Source
from quietscan.data.sources.transfer import Fault, Remote, failure_of

ADDRESS = re.compile(r"hf://(datasets/)?([^/@]+/[^/@]+|[^/@]+)(?:@([^/]+))?/?(.*)")


def find(address: str, name: str, source: Source) -> Remote:
    """`address` is hf://[datasets/]owner/name[@revision][/folder]."""
    ((data_set, repository, revision, folder),) = ADDRESS.findall(address)
    url = huggingface_hub.hf_hub_url(
        repository,
        name,
        subfolder=folder,
        repo_type="dataset" if data_set else "model",
        revision=revision or None,
    )
    try:
        etag = huggingface_hub.get_hf_file_metadata(url, timeout=source.timeout_s).etag or ""
    except huggingface_hub.errors.HfHubHTTPError as error:
        raise failure_of(error.response.status_code, error.response.headers) from None
    except Exception as error:  # of its HTTP library, which differs from version to version
        raise Fault(f"the connection failed or was cut ({type(error).__name__})") from None
    checksum = f"sha256:{etag}" if re.fullmatch("[0-9a-f]{64}", etag) else None
    return Remote(url, huggingface_hub.utils.build_hf_headers(), checksum)
