"""The dashboard's panels, session state and server. Only it and the pages use Streamlit."""
