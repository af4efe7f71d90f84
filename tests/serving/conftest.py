import pytest

from cosa_keras import Captioner
from cosa_keras.inference.stages import Stages

from servers import serving


@pytest.fixture(scope="session")
def cosa_serve(run):
    """The address of our own server, with the model of `run`."""
    with serving(Stages(Captioner(run))) as url:
        yield url
