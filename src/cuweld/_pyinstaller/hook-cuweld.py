"""PyInstaller runs this for a program that imports cuweld."""

from cuweld._pyinstaller.collecting import hook as hook

excludedimports = ["numpy"]  # cuweld imports it only for a caller that has
# `cuweld.load` tells one generator from another by its files.
module_collection_mode = {"cuweld._generator": "pyz+py"}
