"""Here the host loads, downloads, renames, shares and deletes models."""

import time

import streamlit as st

from pnlm import jobs
from pnlm.common import limits
from pnlm.common.phrasing import listed
from pnlm.editing.draft import draft_path
from pnlm.encoders.cache import cache_bytes, clear_cache
from pnlm.model import library
from pnlm.model.file import SUFFIX, model_bytes, read_model
from pnlm.model.model import TrainedModel
from pnlm.ui import shell
from pnlm.ui.shell import access
from pnlm.ui.shell.visit import Visit, model_title
from pnlm.ui.widgets import download_file, messages, one_page_of, plain, show_warning

MODELS_PER_PAGE = 10


def manage(visit: Visit) -> None:
    name, path = visit.name, library.path_of(visit.name)
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.popover("Download", icon=":material/download:"):
            _download(visit.model, path.name)
        if library.is_demo(name):
            return
        if st.button("Rename", icon=":material/edit:"):
            _rename(name)
        if st.button("Delete", icon=":material/delete:"):
            _delete(name)
        st.session_state["shared"] = library.is_shared(name)
        st.toggle(
            "Shared with guests",
            key="shared",
            help="When the explorer is shared with a room, guests can explore this model and read its texts.",
            on_change=_share,
            args=(name,),
        )


def _download(model: TrainedModel, file_name: str) -> None:
    corpus, with_columns = model.corpus, False
    kinds = "labelled and unlabelled" if corpus.definitions else "training, validation and test"
    show_warning(
        f"This file holds all {len(corpus.texts) + len(corpus.unlabelled):,} of its {kinds} texts, word for word"
        f"{', and any skipped rows' if corpus.source else ''}. Give it only to people who may read them."
    )
    if corpus.source and (others := corpus.source.other_columns):
        with_columns = st.checkbox(
            plain(f"Include the data's other columns: {listed((f'“{name}”' for name in others), len(others))}"),
            key=f"with_columns_{file_name}",
            help="Otherwise they stay on this machine, where Review shows them all the same.",
        )
    download_file("Download the model", lambda: model_bytes(model, with_columns), file_name, prominent=True)


def load_a_model(visit: Visit) -> None:
    left, right = st.columns(2, gap="large")
    with left:
        st.subheader("Saved on this machine", anchor=False)
        for name in one_page_of([*library.saved_names(), *library.DEMOS], MODELS_PER_PAGE, "saved_page"):
            with st.container(horizontal=True, vertical_alignment="center"), messages():
                st.text(model_title(name), width="stretch")
                if not library.is_demo(name):
                    saved_at = time.localtime(library.saved_at(name))
                    st.caption(time.strftime("%d %b %Y, %H:%M", saved_at), width="content")
                st.button("Open", key=f"open_{name}", disabled=name == visit.name, on_click=open_model, args=(name,))
    with right:
        st.subheader("From a file", anchor=False)
        uploads = st.session_state.get("models_uploaded", 0)  # a new key empties the box
        if file := st.file_uploader(f"A {SUFFIX} file", key=f"model_file_{uploads}"):
            read_model(file, file.name)
            st.session_state["models_uploaded"] = uploads + 1
            open_model(library.add(file.name.removesuffix(SUFFIX), file.getvalue()))
            st.rerun()


def cache_line() -> None:
    used, most = cache_bytes(), limits.CACHE.value
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(
            f"The cache of encoded texts takes {used / limits.MEGABYTE:,.0f} MB, of at most {most:,}. "
            "It only makes a second training on the same texts quick. No model needs it.",
            width="content",
        )
        st.button("Clear the cache", icon=":material/mop:", disabled=not used, on_click=access.host_only(clear_cache))


def open_model(name: str) -> None:
    shell.put(model=name)
    st.session_state["show_model_card"] = True


@access.host_only
def _share(name: str) -> None:
    with messages():
        library.set_shared(name, st.session_state["shared"])


@st.dialog("Rename this model")
@access.host_only
def _rename(name: str) -> None:
    with st.form("rename", border=False), messages():
        new_name = st.text_input("New name", name)
        if st.form_submit_button("Save the name", type="primary"):
            shell.put(model=library.rename(name, new_name))
            st.rerun()


@st.dialog("Delete this model?")
@access.host_only
def _delete(name: str) -> None:
    st.markdown(plain(f"“{name}” will be gone for good. Studies that were made from it are kept."))
    with st.container(horizontal=True), messages():
        if st.button("Delete it", type="primary"):
            unsaved_edits = draft_path(library.version_of(name))
            library.delete(name)
            unsaved_edits.unlink(missing_ok=True)
            shell.put(model=library.DEFAULT_MODEL)
            st.rerun()
        if st.button("Keep it"):
            st.rerun()


def training_done(job: jobs.Job) -> None:
    name = job.status.model
    if st.session_state.get("started_job") == job.id:
        del st.session_state["started_job"]
        open_model(name)
        st.rerun()
    with st.container(horizontal=True, vertical_alignment="center"):
        st.success(plain(f"“{name}” is trained and saved."), icon=":material/check:")
        if name == shell.get("model"):
            jobs.dismiss(job.id)  # it has been seen
            return
        if name in library.saved_names():
            st.button("Open it", key=f"open_{job.id}", type="primary", on_click=open_model, args=(name,))
        st.button("Dismiss", key=f"dismiss_{job.id}", on_click=access.host_only(jobs.dismiss), args=(job.id,))
