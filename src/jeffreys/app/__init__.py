"""The local app. It builds forms from the registry, keeps a study, and shows results' own content.

The server process holds the study and the table that the grid shows. Analyses run in worker
processes, which can be stopped. The page is a few JavaScript modules in `static`.
"""
