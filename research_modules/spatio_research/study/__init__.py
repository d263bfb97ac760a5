"""The shared roll-outs and features that methods are fitted and measured on."""
