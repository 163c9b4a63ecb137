"""Where the page is served."""

from dataclasses import dataclass

from ssp_localization.core.settings import Settings, setting


@dataclass(frozen=True)
class ServerSettings(Settings):
    address: str = setting("127.0.0.1", "The address to listen on; any other needs a token.")
    port: int = setting(8080, "The page's port; 0 takes a free one.", minimum=0, maximum=65535)
    token_file: str = setting(
        "",
        "The file with the token that browsers on other computers must give. By default, "
        "$SSP_TOKEN is used.",
    )
