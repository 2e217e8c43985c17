import os

import pytest

os.environ["NAPARI_CONFIG"] = ""  # neither read nor write the developer's own napari settings


@pytest.fixture
def new_viewer(qtbot):
    import napari

    viewers = []
    yield lambda: viewers.append(napari.Viewer()) or viewers[-1]
    for viewer in viewers:
        if viewer in napari.Viewer._instances:
            viewer.close()
    qtbot.wait(10)


@pytest.fixture
def user(new_viewer, qtbot):
    """Somebody at a laptop's screen, with the panel open."""
    from tests.gui.user import User

    return User(new_viewer(), qtbot)


@pytest.fixture
def reviewer(user, discs):
    """The same, looking at the analyzed discs at 40×."""
    user.open(discs)
    user.look(400, 350)
    return user
