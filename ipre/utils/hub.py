"""What to say when a file of the Hugging Face hub cannot be had."""


def is_offline() -> bool:
    """Whether the environment forbids downloads."""
    from huggingface_hub import constants

    return bool(constants.HF_HUB_OFFLINE)


def download_advice() -> str:
    """The mend for a download that has failed, or was not tried."""
    if is_offline():
        return "HF_HUB_OFFLINE (or TRANSFORMERS_OFFLINE) is set, so only the cache is read. Unset it for one run."
    return "Where huggingface.co is out of reach, set HF_ENDPOINT to a mirror."
