# DCGAN (Radford et al., 2016).
system: gan
architecture: dcgan
weights: scratch
input_size: auto      # of what it draws: 64, or 32 for small pictures
conditional: true     # whether it draws a class on request, where the data has classes
