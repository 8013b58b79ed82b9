from blockwatt.engine.pricing.forest import ROOT as ROOT
