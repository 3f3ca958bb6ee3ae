"""A view reads a model into the plain data that `render` draws. The pages, the files and the notebook share them."""
