//! Making the changes that `tune` lists gives the figures that it promised.
